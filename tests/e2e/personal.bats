#!/usr/bin/env bats
# A one-user cluster. As root, these run as the user nobody.
# shellcheck disable=SC2016 # jobs expand their own variables
# shellcheck disable=SC2030,SC2031 # setup runs in each test's own process
load helpers

setup_file() {
    # The checkout may be out of that user's reach.
    WORK=$(mktemp -d /tmp/tarn-test.XXXXXX)
    export WORK
    chmod 755 "$WORK"
    programs -exec cp -t "$WORK" {} +
    cp "$ROOT/examples/workstation.yaml" "$WORK"
    cp -aH "$BUILD/runtime" "$WORK"
}

teardown_file() { rm -rf "$WORK"; }

setup() {
    HOME_DIR=$WORK/$BATS_TEST_NUMBER
    STATE=$HOME_DIR/state
    PROGRAM=$WORK/tarn
    BECOME=()
    WITHIN=()
    mkdir "$HOME_DIR"
    if [ "$(id -u)" = 0 ]; then
        chown nobody "$HOME_DIR"
        BECOME=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    cd "$HOME_DIR" || return
}

teardown() {
    tarn down
    [ -z "${MACHINE-}" ] || kill "$MACHINE"
    equal "$(processes)" ""
}

tarn() {
    timeout $((120 * PATIENCE)) "${WITHIN[@]}" "${BECOME[@]}" env -i HOME="$HOME_DIR" \
        PATH="$HOME_DIR/bin:/usr/bin:/bin" ${STATE:+"TARN_STATE=$STATE"} "$PROGRAM" "$@" 3>&-
}

user() { tarn exec -- "$@"; }

# The live processes that work in this test's directory: services and jobs.
processes() {
    find /proc/[0-9]*/cwd -maxdepth 0 -lname "$HOME_DIR/*" -printf '%h\n' 2>/dev/null
    pgrep -f "^s6-svscan $HOME_DIR|^sleep 710[1-3]$" || true
}

# Later commands run a copy of tarn in own/. Its files are hard links, so replace them and do not write to them.
use_own_copy() {
    mkdir own
    cp -al "$WORK"/{tarn*,runtime} own
    PROGRAM=$HOME_DIR/own/tarn
}

service_pid() { tarn status --json | jq ".services[] | select(.name == \"$1\") | .pid"; }
is_up() { tarn status >/dev/null; }

# Later commands run where the host name resolves to $1, with the addresses $2 besides 127.0.0.1.
move_to_machine() {
    need_root
    printf '127.0.0.1 localhost\n%s box\n' "$1" >"$HOME_DIR/hosts"
    unshare -mnu bash -c 'hostname box && mount --bind hosts /etc/hosts && ip link set lo up &&
        for address in $0; do ip address add "$address" dev lo; done && touch ready && exec sleep 500' \
        "$2" 3>&- &
    MACHINE=$!
    eventually 10 test -e ready
    WITHIN=(nsenter -m -n -u -t "$MACHINE" --wdns="$HOME_DIR")
}

# Runs a step under srun, and checks everything that listens meanwhile.
only_loopback_listens() {
    tarn up
    run -0 user salloc -Q srun ss -Hltn
    ((${#lines[@]} >= 5))
    equal "$(awk '$4 !~ /^(127\.0\.0\.1|\[::1\]):/' <<<"$output")" ""
    equal "$(batch 'srun printenv LD_PRELOAD || echo none' | tail -1)" none
}

@test "with no root, site file or state option, up gives a cluster that runs a job" {
    STATE=
    tarn up
    [ -d "$HOME_DIR/.local/state/tarn" ]
    equal "$(batch 'echo "$PWD $(id -un)"')" "$HOME_DIR $("${BECOME[@]}" id -un)"
    equal "$(tarn status --json | jq -c '[.way, .state, [.services[].name]]')" \
        '["personal","up",["munged","mariadb","slurmdbd","slurmctld","slurmd","accountd","portal","nginx"]]'
    run -5 user bash -c 'exit 5'
    run -127 user no-such-program
    contains "$output" "cannot run no-such-program"
    contains "$(user tarn logs slurmctld)" "slurmctld version"
    contains "$(user sinteractive <<<'srun echo nested $SLURM_JOB_ID' 2>&1)" "nested 2"
    equal "$(batch 'echo "ran in $SLURM_TMPDIR"' --export=NONE | cut -c1-8)" "ran in /"
}

@test "its portal serves its owner, by a link, and runs an app" {
    tarn up
    browse() { curl --noproxy '*' -sSfL --max-time 60 -b "$WORK/jar" -c "$WORK/jar" "$@"; }
    link=$(tarn portal url)
    [[ $link == http://localhost:*/login/* ]]
    run ! browse "${link%/login/*}/api/v1/files"
    contains "$output" "returned error: 401"
    browse -o /dev/null "$link"
    owner=$("${BECOME[@]}" id -un)
    equal "$(browse "${link%/login/*}/api/v1/me" | jq -r .user)" "$owner"
    contains "$(browse "${link%/login/*}/status")" Scheduler
    browse "${link%/login/*}/api/v1/gpus" | jq -e '.private == false and .waiting == []'
    browse "${link%/login/*}/api/v1/series?kind=node&last=600" | jq -e '.step == 60'
    contains "$(browse -H "Authorization: Bearer $(tarn portal token add --metrics)" "${link%/login/*}/metrics")" tarn_token_expiry
    cp "$ROOT/tests/e2e/mirror.yaml" .
    tarn app add mirror.yaml
    run -0 browse -w '%{url_effective}' "$(tarn app start mirror --wait --json | jq -r .url)"
    [[ $output == "$owner plain"*http://job1-*.apps.localhost:* ]]
}

@test "a second up, even at the same time, changes nothing" {
    tarn up --personal &
    tarn up --personal
    wait $!
    job=$(occupy)
    await_state "$job" RUNNING
    before=$(tarn status --json)
    run -0 tarn up --personal
    contains "$output" "already running"
    equal "$(tarn status --json)" "$before"
}

@test "down then up keeps the queue and the history, and reruns a running job" {
    tarn up
    done=$(submit --wrap true)
    await_state "$done" COMPLETED
    held=$(submit --hold --wrap 'echo released')
    running=$(submit --wrap 'echo "run ${SLURM_RESTART_COUNT:-0}"; setsid -f sleep 7101; sleep 7103')
    eventually 30 printed "$running" "run 0"
    run -0 tarn down
    contains "$output" "stopped 1 running job"
    equal "$(processes)" ""
    run -1 tarn status
    contains "$output" "is down"
    run -1 user squeue
    contains "$output" "is down"
    tarn down

    tarn up
    equal "$(user sacct -nPX -j "$done" -o state)" COMPLETED
    user scontrol release "$held"
    eventually 30 printed "$held" released
    eventually 60 printed "$running" "run 1"
    (($(submit --hold --wrap true) > running))
}

@test "a service that dies comes back, and the running job goes on" {
    tarn up
    job=$(occupy)
    await_state "$job" RUNNING
    for service in slurmd slurmdbd munged; do
        pid=$(service_pid $service)
        kill -KILL "$pid"
        replaced() { is_up && [ "$(service_pid "$service")" != "$pid" ]; }
        eventually 30 replaced
    done
    equal "$(field "$job" state)" RUNNING
}

# bats test_tags=slow
@test "a job that a killed controller forgot is reported, and can be submitted again" {
    tarn up
    # Slurm has just saved, so it will not again for some seconds.
    job=$(user bash -ec 'sbatch -Q -H --wrap true; sleep 1; touch mark; sbatch -Q -H --wrap true
        for _ in {1..1000}; do [ ! "$0" -nt mark ] || break; sleep 0.01; done
        sbatch --parsable --begin=now+3 -o out --wrap "echo again"; kill -KILL "$1"' \
        "$STATE/cluster/controller/job_state" "$(service_pid slurmctld)")
    is_reported() { [ "$(tarn resubmit --json | jq -r '.[].job')" = "$job" ]; }
    eventually 60 is_reported
    contains "$(tarn why "$job")" "was lost when the controller stopped abruptly"
    tarn resubmit "$job"
    (($(tarn resubmit --json | jq -r '.[].again') > job))
    eventually 60 grep -q again out
}

@test "after the supervisor is killed, up replaces what it left" {
    tarn up
    job=$(submit --hold --wrap true)
    old=$(service_pid slurmctld)
    kill -KILL "$(cut -d' ' -f1 "$STATE/cluster/run/supervisor")"
    tarn up
    [ "$(service_pid slurmctld)" != "$old" ]
    equal "$(field "$job" state)" PENDING
}

# bats test_tags=slow
@test "after all its processes are killed, as by a power cut, up runs the job again that died" {
    tarn up
    job=$(submit --wrap 'cd state; exec srun sh -c "echo run ${SLURM_RESTART_COUNT-0}; exec sleep 600"')
    eventually 30 printed "$job" "run 0"
    touch mark
    submit --hold --wrap true
    eventually 30 test "$STATE/cluster/controller/job_state" -nt mark
    processes | cut -d/ -f3 | xargs kill -KILL || true
    tarn up
    eventually 90 eval 'output_of "$job" | grep -q "run 1"'
}

@test "a start that fails names the service, shows its log and leaves nothing running" {
    use_own_copy
    for service in munged slurmdbd slurmctld slurmd; do
        printf '#!/bin/sh\necho "broken on purpose"\nexit 3\n' | install /dev/stdin own/runtime/sbin/$service
        run -1 tarn up
        contains "$output" "$service did not start: it exited with status 3"
        contains "$output" "broken on purpose"
        equal "$(processes)" ""
        contains "$(tarn logs $service)" "broken on purpose"
        ln -f "$WORK/runtime/sbin/$service" own/runtime/sbin
    done
    tarn up
}

@test "a start that is interrupted leaves nothing running" {
    use_own_copy
    printf '#!/bin/sh\ntouch "%s/reached"\nexec sleep 7102\n' "$HOME_DIR" | install /dev/stdin own/runtime/sbin/slurmctld
    "${BECOME[@]}" "$PROGRAM" up --state "$STATE" 2>said 3>&- &
    eventually 30 test -e reached
    kill -TERM $!
    run ! wait $!
    stopped() { [ -s said ]; }
    eventually 30 stopped
    contains "$(cat said)" interrupted
    equal "$(processes)" ""
}

@test "a job that is a login shell finds Slurm's commands, and both tarn's modules and the system's" {
    tarn up
    output=$(batch $'exec bash -lc \'srun tarn status; echo "$MODULEPATH"\'')
    contains "$output" "is up"
    contains "$output" "$STATE/"
    contains "$output" /usr/share/lmod/lmod/modulefiles
}

# bats test_tags=slow
@test "when its programs are moved away under it, commands say so, and down and up fix it" {
    use_own_copy
    tarn up
    mv own moved
    PROGRAM=$HOME_DIR/moved/tarn
    for command in status doctor up; do
        run ! tarn $command
        contains "$output" "programs were in $HOME_DIR/own/runtime, which is gone"
    done
    tarn down
    tarn up
    user srun true
}

@test "a long state path with spaces and quotes works" {
    STATE="$HOME_DIR/my cluster's \"state\" #1 \$x/$(printf 'long-%.0s' {1..40})/é"
    tarn up
    job=$(submit --hold --wrap 'srun tarn status')
    alias=$(user printenv SLURM_CONF)
    tarn down
    [ ! -e "${alias%/c/*}" ]
    tarn up
    user scontrol release "$job"
    eventually 30 printed "$job" "is up"
}

@test "ports that were taken meanwhile are replaced by free ones" {
    tarn up
    port=$(jq .controller_port "$STATE/cluster/machine.json")
    tarn down
    timeout 60 python3 -c "
import socket, time
with socket.create_server(('127.0.0.1', $port)):
    open('ready', 'w').close()
    time.sleep(60)" 3>&- &
    MACHINE=$!
    eventually 10 test -e ready
    tarn up
    user srun true
}

@test "it listens on loopback only where the host name is 127.0.0.1" {
    move_to_machine 127.0.0.1 10.9.0.1/24
    only_loopback_listens
    equal "$(realpath "$(user which srun)")" "$WORK/runtime/bin/srun"
}

@test "it listens on loopback only where the host name is Debian's 127.0.1.1" {
    move_to_machine 127.0.1.1 10.9.0.1/24
    only_loopback_listens
}

@test "it listens on loopback only where the host name is a network address" {
    move_to_machine 10.9.0.1 10.9.0.1/24
    only_loopback_listens
}

@test "it works on a machine with no network" {
    move_to_machine 127.0.1.1 ""
    only_loopback_listens
}

@test "another local user cannot submit, even with a copy of the configuration" {
    need_root
    tarn up
    sed "/^CliFilterPlugins/d; s|^PluginDir=.*|PluginDir=$WORK/runtime/lib/slurm|" "$STATE/cluster/run/etc/slurm.conf" >copy.conf
    run ! timeout 60 setpriv --reuid=daemon --regid=daemon --clear-groups env SLURM_CONF="$PWD/copy.conf" \
        "$WORK/runtime/bin/sbatch" -o /dev/null --wrap true
    contains "$output" "authentication"
    equal "$(user squeue -h -t all)" ""
}

@test "jobs get a temporary directory that is cleaned, and status says what is not enforced" {
    tarn up
    mkdir keep && touch keep/file
    run -0 batch 'cd $SLURM_TMPDIR; stat -c %a .; echo $PWD $TMPDIR
        mkdir -p a/b; touch a/b/f; ln -s ~/keep link; chmod 0 a/b a .'
    equal "$(xargs <<<"$output")" "700 $STATE/cluster/jobs/1 $STATE/cluster/jobs/1"
    cleaned() { [ -z "$(find "$STATE/cluster/jobs" -mindepth 1 ! -name trash)" ]; }
    eventually 30 cleaned
    [ -e keep/file ]
    equal "$(tarn status --json | jq -c '[.limits[] | {(.name): .state}] | add')" \
        '{"cores":"measured, not enforced","memory":"measured, not enforced","gpus":"not enforced","tmp":"not enforced"}'
}

# bats test_tags=slow
@test "a job that stays over its memory is ended" {
    tarn up
    job=$(submit --mem=32M --wrap 'python3 -c "import time; kept = b\"x\" * 2**28; time.sleep(100)"')
    eventually 60 printed "$job" "memory limit"
    eventually 60 has_ended "$job"
}

@test "a site file's policy applies, on the hardware that is really here" {
    sed 's/cores: 16/cores: 4096/' "$WORK/workstation.yaml" >site.yaml
    echo 'scheduling: {max_time: 2h, max_gpus_per_user: 1, preemptible: yes}' >>site.yaml
    run -0 tarn up site.yaml
    contains "$output" "declares 4096 cores"
    refused "at most 2h" --time=3:00:00
    user srun --partition=preemptible true
    for run in first second; do await_state "$(submit -o out.txt --wrap "echo $run")" COMPLETED; done
    equal "$(user cat out.txt)" second

    sed -i 's/2h/4h/' site.yaml
    run -1 tarn up site.yaml
    contains "$output" "tarn down"
    tarn down
    tarn up site.yaml
    tarn down
    tarn up
    submit --hold --time=3:00:00 --wrap true

    tarn down
    sed -i 's/name: workstation/name: renamed/' site.yaml
    run -1 tarn up site.yaml
    contains "$output" "name: workstation"
}

# bats test_tags=slow
@test "its owner can change, upgrade and examine it, and replace its key, under a running job" {
    cp "$WORK/workstation.yaml" site.yaml
    tarn up site.yaml
    job=$(occupy)
    await_state "$job" RUNNING
    echo 'scheduling: {max_time: 2h}' >>site.yaml
    contains "$(tarn apply)" "runs on, past the new limit of 2h"
    refused "at most 2h" --time=3:00:00
    tarn apply --rollback
    held=$(submit --hold --time=3:00:00 --wrap true)
    tarn key rotate
    contains "$(tarn upgrade)" "$STATE/backups/"
    tarn doctor
    tarn node drain ws1
    run -1 tarn doctor
    contains "$output" "drained by the administrator"
    tarn node resume ws1
    equal "$(field "$job" state)" RUNNING
    run -1 tarn node invite
    contains "$output" "personal"

    # The way back from an upgrade.
    user scancel "$held"
    tarn down
    rm -r "$STATE/cluster"
    cp -a "$STATE"/backups/* "$STATE/cluster"
    tarn up
    equal "$(field "$held" state)" PENDING
}

@test "a site that cannot be this machine, or a directory that is not tarn's, is refused" {
    echo '{version: 1, name: two, nodes: {n: {names: "n[1-2]", cores: 1, memory: 1G}}}' >two.yaml
    run -1 tarn up two.yaml
    contains "$output" "tarn rehearse start two.yaml"
    [ ! -e "$STATE" ]
    "${BECOME[@]}" mkdir -p "$STATE/cluster/run"
    run -1 tarn up
    contains "$output" "is not tarn's"
    [ -d "$STATE/cluster/run" ]
}

# bats test_tags=slow
@test "an entry of scrontab runs, with a home, Slurm's commands and module" {
    tarn up
    user scrontab - <<<"#SCRON --chdir=$PWD -o cron.out"$'\n* * * * * module load use.own && srun -Q tarn status && echo "in $HOME"'
    eventually 120 grep -qs '^in /' cron.out
    contains "$(<cron.out)" "is up"
    user scrontab -r
}

@test "a personal cluster installs modules, and its jobs load them" {
    need_root
    need_conda
    /usr/bin/python3 "$ROOT/tests/e2e/make-channel" channel
    mkdir bin
    ln -s "$(type -P micromamba mamba conda | head -n 1)" bin/
    printf 'version: 1\nname: own\nnodes: {ws: {cores: 1, memory: 1 GB}}\nsoftware: {channel: "file://%s", modules: hello}\n' "$PWD/channel" >site.yaml
    tarn up site.yaml
    equal "$(user bash -c 'module load hello; hello')" "hello 2.0 0 linux-64"
    equal "$(batch 'module load hello; hello' --export=NONE)" "hello 2.0 0 linux-64"
    equal "$(user srun sh -c '. "$BASH_ENV"; module load hello; hello')" "hello 2.0 0 linux-64"
    contains "$(user sinteractive <<<'module load hello; hello')" "hello 2.0"
    mkdir own
    echo 'export OWN=kept' >own/.zshenv
    chmod -R a+rX own
    equal "$(user env ZDOTDIR="$PWD/own" srun -Q zsh -lc 'module load hello; hello; echo $OWN ${ZDOTDIR:t}')" $'hello 2.0 0 linux-64\nkept own'
    for shell in zsh fish; do
        equal "$(user $shell -c 'module load hello; hello')" "hello 2.0 0 linux-64"
        job=$(submit --export=NONE <<<"#!/usr/bin/$shell"$'\nmodule load hello; srun hello')
        eventually 60 printed "$job" "hello 2.0"
    done
    tarn down
    tarn up
    contains "$(tarn software list)" hello/2.0
}

@test "a job stages, reserves local disk and has its results rescued, also from a state path with blanks" {
    STATE="$HOME_DIR/my state"
    tarn up --personal
    user sh -c 'mkdir data; echo text >data/f'
    batch 'tarn stage --rescue out; cp "$(tarn stage data)/f" "$SLURM_TMPDIR/out"; exit 1' --tmp=10M
    eventually 30 grep -q text "$HOME_DIR/rescued/1/out/f"
    refused "more local disk than" --tmp=900T
}

# bats test_tags=slow
@test "hooks around jobs run as the owner, and health checks are said not to run" {
    printf '#!/bin/sh\necho "$TARN_HOOK as $(id -u)"\n[ "$SLURM_JOB_COMMENT" != refuse ]\n' >hook.sh
    chmod 644 hook.sh
    printf 'version: 1\nname: own\nnodes: {ws: {cores: 1, memory: 1 GB}}\nhooks: {before_job: hook.sh, after_job: hook.sh, health: hook.sh}\n' >site.yaml
    contains "$(tarn up site.yaml 2>&1)" "does not run the checks in 'hooks.health'"
    equal "$(batch 'test -w $SLURM_TMPDIR && echo ran')" ran
    contains "$(tarn logs hooks)" "after_job hook.sh job 1> after_job as $(stat -c %u .)"
    job=$(submit --comment=refuse --wrap true)
    await_reason "$job" "job requeued in held state"
}
