#!/usr/bin/env bats
# Many seeded requests on each example site: `tarn check` against sbatch, and the filter against Slurm alone.
load ../e2e/helpers

setup() { need_root; }
teardown() { [ -z "${TARN_STATE-}" ] || stop_rehearsal; }

compare() {
    start_rehearsal --nodes 1 "$ROOT/examples/$1.yaml"
    agrees_with_sbatch "$1" 2 500
    # Slurm does not look at the nodes for a job that is held, or that names one that is down.
    as root sed -i 's/^    if not all\[1\] then$/    if false then/' /var/lib/tarn/cluster/run/etc/job_submit.lua
    submit --hold --time=5 "${@:2}" --mem=9T --wrap true
    run timeout 1200 "$BUILD/tarn" rehearse exec --user demo1 -- python3 - "$1" 3 500 --begin=now+1day \
        <"$ROOT/tests/e2e/requests.py" 3>&-
    jq -e '.refused > 100' <<<"${lines[-1]}"
    equal "$(grep '^false errors' <<<"$output" | grep -v "'\(-w\|--nodelist\)")" ""
}

@test "rocky" { compare rocky; }
@test "jade2" { compare jade2; }
@test "scholar" { compare scholar -p spark-batch; }

@test "the fuzzers find nothing in a short run" {
    timeout 1500 "$ROOT/tests/fuzz/run" -seed=1 -runs=5000 3>&-
}
