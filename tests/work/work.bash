# shellcheck shell=bash
# For the suites that run real work on conda-forge's builds. Only the head fetches.
export TARN_TEST_PATIENCE=${TARN_TEST_PATIENCE:-10}
load ../e2e/helpers

teardown() { [[ ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || echo "${output-}"; }

start_site() {
    start_rehearsal --online "$@"
    tar -C "$ROOT/examples" -c jobs | user tar -x --strip-components=1
}

# example SCRIPT [SBATCH_OPTION...] [-- ARGUMENT...]: prints its output; fails if the job does.
example() {
    local script=$1 options=() status=0
    shift
    while (($#)) && [ "$1" != -- ]; do options+=("$1") && shift; done
    user rm -f example.out
    user sbatch --quiet --wait -o example.out "${options[@]}" "$script" "${@:2}" || status=$?
    user cat example.out
    return $status
}

NO_REGISTRY="containers: it needs docker.io, which does not answer"

# Each variable in the guide's table of storage areas names a directory at a login. Only a course's members have $CLASS.
areas_exist() {
    local name
    for name in $(tarn guide --json | grep -oP ', as `\$\K\w+' | grep -vx CLASS); do
        user bash -lc "test -d \"\$$name\"" || { echo "\$$name names no directory" >&2 && return 1; }
    done
}

# As guide_passes, but for the commands on the reader's own computer, which guide.bats runs.
whole_guide_passes() {
    local skipped away="it is typed on the reader's own computer"
    areas_exist || return
    skipped=$(guide_passes) || return
    equal "$(grep -F "$away" <<<"$skipped" | cut -d : -f 1 | xargs)" "account login transfers" || return
    grep -vF -e "$away" -e "$NO_REGISTRY" <<<"$skipped" || true
}
