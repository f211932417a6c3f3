# shellcheck shell=bash
# Shared by the tests that start real clusters.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD=${TARN_BUILD:-$ROOT/build}
# On an emulated machine: the carried programs that are not on users' PATH.
# shellcheck disable=SC2034 # the tests use it
CARRIED=/usr/local/lib/tarn/sbin
# Emulated processors need longer waits.
PATIENCE=${TARN_TEST_PATIENCE:-1}

# tarn's programs and plugins, as they are built.
programs() { find "$BUILD/" -maxdepth 1 -type f -name 'tarn*' -perm -u+x "$@"; }

tarn() {
    timeout $((120 * PATIENCE)) "$BUILD/tarn" "$@" 3>&-
}

need_root() {
    [ "$(id -u)" = 0 ] || skip "needs root"
}

has_conda() { [ -n "$(type -P micromamba mamba conda)" ]; }
need_conda() { has_conda || skip "needs micromamba, mamba or conda"; }

# For setup_file: starts a rehearsal of the site file $1 in a state directory of this file's own.
start_rehearsal() {
    [ "$(id -u)" = 0 ] || return 0
    export TARN_STATE=$BATS_FILE_TMPDIR/state
    tarn rehearse start "$@"
    hasten_logins
}

# The set-up of the system's own Lmod is half the cost of each command here, so only the full suite keeps it.
hasten_logins() { [ "${TAGS-}" != '!slow' ] || as root rm -f /etc/profile.d/lmod.sh; }

# The same for the site "lab" in the file $2, after the command $1 has mounted file systems in the
# rehearsal's directory. Only the rehearsal sees them.
start_rehearsal_with() {
    export TARN_STATE=$BATS_FILE_TMPDIR/state
    mkdir -p "$TARN_STATE/rehearsal/sites/lab"
    timeout 300 unshare --mount --wd="$TARN_STATE/rehearsal/sites/lab" \
        sh -ec "$1"'; "$@"' sh "$BUILD/tarn" rehearse start "${@:2}" 3>&-
    hasten_logins
}

stop_rehearsal() {
    [ "$(id -u)" = 0 ] || return 0
    tarn rehearse stop
}

as() { tarn rehearse exec --user "$1" -- "${@:2}"; }
on() { tarn rehearse exec --on "$1" -- "${@:2}"; }

# Runs a command as the cluster's ordinary user. A personal cluster's tests define their own.
user() { as demo1 "$@"; }

# eventually SECONDS COMMAND...
eventually() {
    local end=$((SECONDS + $1 * PATIENCE)) tries=0
    until "${@:2}"; do
        if ((SECONDS >= end)); then
            echo "not true within $1 s: ${*:2}" >&2
            return 1
        fi
        sleep 0.$((++tries > 10 ? 6 : 2))
    done
}

contains() {
    [[ $1 == *"$2"* ]] || {
        printf 'expected: %s\nin: %s\n' "$2" "$1" >&2
        return 1
    }
}

equal() {
    [ "$1" = "$2" ] || {
        printf 'expected: %s\ngot: %s\n' "$2" "$1" >&2
        return 1
    }
}

submit() { user sbatch --parsable "$@"; }

# Submits a job that stays until it is cancelled.
occupy() { submit -o /dev/null "$@" --wrap 'sleep 600'; }

# field JOB NAME: one of squeue's --Format fields.
field() { user squeue -h -t all -j "$1" -O "$2:0" | xargs; }
field_is() { [ "$(field "$1" "$2")" = "$3" ]; }
await_state() { eventually "${3:-30}" field_is "$1" state "$2"; }
await_reason() { eventually 30 field_is "$1" reason "$2"; }

output_of() { user cat "slurm-$1.out"; }
printed() { [[ $(output_of "$1" 2>/dev/null) == *"$2"* ]]; }

# Runs the script $1 as a batch job with the options that follow, and prints its output.
batch() {
    local job
    job=$(submit "${@:2}" <<<"#!/bin/bash"$'\n'"$1") || return
    eventually 60 has_ended "$job"
    output_of "$job"
}

has_ended() { [ -z "$(user squeue -h -j "$1" -t PD,R,CG,CF)" ]; }
queue_is_empty() { [ -z "$(user squeue -h)" ]; }

# refused WORDS SBATCH_OPTION...
refused() {
    local said
    if said=$(submit "${@:2}" --wrap true 2>&1); then
        echo "accepted: ${*:2}" >&2
        return 1
    fi
    contains "$said" "$1"
}

clear_queue() {
    [ "$(id -u)" = 0 ] || return 0
    as root scancel --user=demo1
    as root scancel --user=demo2
    eventually 60 queue_is_empty
}

# node_field NAME KEY: from `tarn node list`.
node_field() { tarn node list --json | jq -r --arg name "$1" ".[] | select(.name == \$name) | .$2"; }
node_is() { [ "$(node_field "$1" state)" = "$2" ]; }
await_node() {
    eventually "${3:-30}" node_is "$1" "$2" && return
    echo "$1 is $(node_field "$1" state): $(node_field "$1" reason)" >&2
    return 1
}

# What a machine's timer does, now.
tick() { on "$1" /var/lib/tarn/cluster/run/etc/tarn-monitor round; }

# Stops the monitor of the node $1, until resume_monitors. The head's stops too, since any change that it
# sends has the node repair itself and start its monitor.
pause_monitors() {
    on head s6-svc -d -wd /var/lib/tarn/cluster/run/services/monitor
    tick head
    on head s6-svc -d -wd /var/lib/tarn/cluster/run/services/monitor
    on "$1" s6-svc -d -wd /var/lib/tarn/cluster/run/services/monitor
}
resume_monitors() { for machine in "$1" head; do on "$machine" s6-svc -u /var/lib/tarn/cluster/run/services/monitor; done; }

# paste MACHINE LINE: as an administrator pastes an invitation.
paste_on() { on "$1" sh -c "$2"; }

# A stand-in for a package with another Slurm on MACHINE: the runtime gives $2 as its version, until true_slurm MACHINE.
pretend_slurm() {
    # shellcheck disable=SC2016 # the machine expands its own variables
    on "$1" sh -ec 'file=$(mktemp); chmod 644 $file; echo $0 >$file; mount --bind $file /usr/local/lib/tarn/share/slurm-version' "$2"
}
true_slurm() { on "$1" sh -c 'while umount /usr/local/lib/tarn/share/slurm-version 2>/dev/null; do :; done'; }

# Makes one of Slurm's commands fail on the head, until mend_command.
break_command() { as root mount --bind /bin/false "/usr/local/lib/tarn/bin/$1"; }
mend_command() { as root umount "/usr/local/lib/tarn/bin/$1"; }

# make_key NAME: a key pair on the machine outside, whose public half is printed.
make_key() { on outside sh -c "[ -e $1 ] || ssh-keygen -qt ed25519 -N '' -C $1 -f $1; cat $1.pub"; }

# from_outside KEY SSH_ARGUMENT...
from_outside() { on outside timeout 60 ssh -o BatchMode=yes -o IdentitiesOnly=yes -i "$@"; }

# add_user NAME [OPTION...]: with the key of that name.
add_user() { make_key "$1" | tarn user add "$1" --email "$1@example.org" --key - "${@:2}"; }

# The accounts under which Slurm knows the user $1.
accounts_of() { as root sacctmgr -nP list associations user="$1" format=account | sort | xargs; }

# change_site SED_SCRIPT: edits the head's site file, and applies it.
change_site() { as root sed -i "$1" /etc/tarn/site.yaml && as root tarn apply; }

# give_nvml NODE SETTING...: the stand-in for NVIDIA's library, with each of those settings on.
give_nvml() {
    # shellcheck disable=SC2016 # the node expands its own variables
    on "$1" bash -ec 'cc -shared -fPIC -o "/usr/lib/$(cc -dumpmachine)/libnvidia-ml.so.1" -x c -
        mkdir -p /run/nvml/claims; chmod 1777 /run/nvml/claims; touch /dev/nvidia-uvm
        for setting; do echo 1 >"/run/nvml/$setting"; done' bash "${@:2}" <"$ROOT/tests/e2e/nvml_stand_in.c"
}

# judge_cases SITE: each script in tests/cases for that site gets its verdict, from `tarn check` and from sbatch.
judge_cases() {
    tar -C "$ROOT/tests" -c cases | user tar -x
    user cp /bin/true cases/x86_prog
    user env -C cases timeout 100 bash ./judge "$1"
}

# agrees_with_sbatch SITE SEED COUNT
# shellcheck disable=SC2154 # bats sets them
agrees_with_sbatch() {
    run timeout 1200 "$BUILD/tarn" rehearse exec --user demo1 -- python3 - "$@" --hold <"$ROOT/tests/e2e/requests.py" 3>&-
    echo "$output"
    jq -e '."false errors" + .missed == 0 and .accepted > 0 and .refused > 0' <<<"${lines[-1]}"
}

# blocks FILE LANGUAGE [NUMBER]: the lines of a Markdown file's blocks in that language, or of one of them.
blocks() {
    awk -v fence="\`\`\`$2" -v wanted="${3-}" '/^```/ {inside = $0 == fence && (++count == wanted || !wanted); next} inside' "$1"
}

# guide_passes [TOPIC...]: `tarn guide --test` does. Prints the page and reason of each example that it skips.
guide_passes() {
    local results
    results=$(timeout 3000 "$BUILD/tarn" guide --test --json "$@" 3>&-) ||
        { jq '.[] | select(.state == "failed")' <<<"$results" >&2 && return 1; }
    jq -e 'any(.state == "passed")' <<<"$results" >/dev/null || return
    jq -r '.[] | select(.state != "passed" and .figure == null) | "\(.page): \(.reason)"' <<<"$results" | uniq
}
