#!/usr/bin/env bats
# Emulated machines, and what they leave on the host.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

# What a rehearsal could leave behind. Zombies are their parent's to reap, and hold nothing.
host_snapshot() {
    cut -d' ' -f4-5 /proc/self/mountinfo
    ip -brief link
    find /sys/fs/cgroup -type d \( -name 'tarn-*' -o -name 'slurm*' \)
    ps -eo stat=,pid=,args= | awk '$1 !~ /Z/ && $3 ~ /tarn-machine|s6-|slurm|mariadbd|munged/ {print $2, $3}'
    cksum /etc/passwd /etc/group /etc/hosts
    ls -d /run/userdb/* /run/slurm/* /scratch /home/* /localscratch /dev/nvidia* /etc/profile.d/* \
        /usr/local/bin/* 2>/dev/null || true
    hostname
}

setup() {
    need_root
    export TARN_STATE="$BATS_TEST_TMPDIR/state, with: odd 'characters'"
    before=$(host_snapshot)
}

teardown() {
    [ "$(id -u)" = 0 ] || return 0
    tarn rehearse stop
    tarn rehearse stop --state "$BATS_TEST_TMPDIR/second"
    diff <(echo "$before") <(host_snapshot)
}

@test "exec gives a login on any machine, and passes streams and status through" {
    tarn rehearse start "$ROOT/examples/rocky.yaml"
    equal "$(tarn rehearse exec -- bash -c 'echo $(id -un) $(hostname) $PWD')" "root head /root"
    equal "$(tarn rehearse exec --user demo2 --on rg02 -- bash -c 'echo $USER $(hostname) $PWD $SCRATCH')" \
        "demo2 rg02 /home/demo2 /scratch/demo2"
    run -7 --separate-stderr user bash -c 'cat >/dev/stdout; echo oops >&2; exit 7' <<<"a  b"
    equal "$output|${stderr-}" "a  b|oops"
    equal "$(user printf '%s|' '$HOME' 'two words' -- '')" '$HOME|two words|--||'
    run -127 user no-such-program
    contains "$output" "no-such-program: command not found"
    run -1 as nobody-here true
    contains "$output" "head has no user 'nobody-here'"
    run -1 on rg03 true
    contains "$output" "rg[01-02]"
}

@test "machines share the site's file systems and nothing else" {
    tarn rehearse start "$ROOT/examples/rocky.yaml"
    user bash -c 'echo shared >$SCRATCH/file; echo home >file; echo own >/tmp/file'
    equal "$(on rg02 cat /scratch/demo1/file /home/demo1/file | xargs)" "shared home"
    run ! on rg02 cat /tmp/file
    contains "$output" "No such file or directory"
    run ! as demo2 cat /home/demo1/file
    contains "$output" "Permission denied"
    on rg01 test -d /project
    on rg01 touch /etc/only-on-rg01
    run ! on rg02 test -e /etc/only-on-rg01
    [ ! -e /etc/only-on-rg01 ]
    equal "$(on rg01 ip route | cut -d' ' -f1)" 10.77.0.0/16
    run ! as demo1 cat /var/lib/tarn/cluster/munge/key
    contains "$output" "Permission denied"
}

@test "every partition has live nodes" {
    cat >"$BATS_TEST_TMPDIR/site.yaml" <<'EOF'
version: 1
name: split
head: {name: n01}
nodes: {n: {names: "n[01-30]", cores: 4, memory: 8 GB}}
scheduling:
  partitions:
    front: {nodes: "n[01-20]"}
    back: {nodes: "n[21-30]"}
EOF
    tarn rehearse start --nodes 1 "$BATS_TEST_TMPDIR/site.yaml"
    equal "$(user srun -p front hostname) $(user srun -p back hostname)" "n01 n21"
}

@test "among unlike nodes, jobs without GPUs keep off the GPU nodes, and others get their memory" {
    cat >"$BATS_TEST_TMPDIR/site.yaml" <<'EOF'
version: 1
name: mixed
nodes:
  big: {cores: 20, memory: 200 GB, gpus: 2}
  small: {cores: 4, memory: 4 GB}
EOF
    tarn rehearse start "$BATS_TEST_TMPDIR/site.yaml"
    equal "$(user srun hostname)" small
    job=$(occupy --gpus=1)
    await_state "$job" RUNNING
    contains "$(field "$job" tres-alloc)" cpu=10,mem=95G,
}

# bats test_tags=slow
@test "rehearsals run side by side, and a second start does no harm" {
    tarn rehearse start "$ROOT/examples/workstation.yaml"
    job=$(occupy --gpus=1)
    await_state "$job" RUNNING
    tarn rehearse start "$ROOT/examples/workstation.yaml"
    run -1 tarn rehearse start "$ROOT/examples/lab.yaml"
    contains "$output" "tarn rehearse stop"
    second=(--state "$BATS_TEST_TMPDIR/second")
    tarn rehearse start "${second[@]}" "$ROOT/examples/lab.yaml"
    equal "$(tarn rehearse exec "${second[@]}" --user demo1 -- srun -w gpu2 hostname)" gpu2
    tarn rehearse stop "${second[@]}"
    equal "$(field "$job" state)" RUNNING
}

# bats test_tags=slow
@test "files and the queue outlast a stop, unless the next start is fresh" {
    tarn rehearse start --nodes 1 "$ROOT/examples/lab.yaml"
    job=$(submit --hold --wrap true)
    user touch kept
    tarn rehearse stop
    tarn rehearse start "$ROOT/examples/lab.yaml"
    user test -e kept
    equal "$(field "$job" state) $(user srun -w gpu2 hostname)" "PENDING gpu2"
    tarn rehearse stop
    tarn rehearse start --fresh "$ROOT/examples/lab.yaml"
    run ! user test -e kept
    queue_is_empty
}

@test "stop leaves nothing, with jobs running, suspended, and commands still inside" {
    tarn rehearse start "$ROOT/examples/rocky.yaml"
    job=$(occupy --nodes=2 --gpus=2)
    await_state "$job" RUNNING
    as root scontrol suspend "$job"
    await_state "$(occupy)" RUNNING
    user sleep 100 &
    tarn rehearse stop
    wait $! || true
    diff <(echo "$before") <(host_snapshot)
}

# bats test_tags=slow
@test "stop leaves nothing after a start that was killed at any moment" {
    for delay in 0.01 0.02 0.04 0.07 0.1 0.2 0.4 0.6 0.8 1; do
        timeout --foreground -s KILL "$delay" "$BUILD/tarn" rehearse start "$ROOT/examples/rocky.yaml" 3>&- || true
        tarn rehearse stop
        diff <(echo "$before") <(host_snapshot)
    done
    tarn rehearse start "$ROOT/examples/rocky.yaml"
    user srun true
}

@test "a start that fails names the machine and the service, and cleans up by itself" {
    tarn rehearse start "$ROOT/examples/workstation.yaml"
    tarn rehearse stop
    echo broken >"$TARN_STATE/rehearsal/sites/workstation/machines/head/state/cluster/database/ibdata1"
    run -1 tarn rehearse start "$ROOT/examples/workstation.yaml"
    contains "$output" "on head"
    contains "$output" "mariadb did not start"
    diff <(echo "$before") <(host_snapshot)
}

@test "status and logs reach into the rehearsal, and an ordinary user can ask too" {
    tarn rehearse start "$ROOT/examples/rocky.yaml"
    equal "$(tarn status --json | jq -c '[.way, .state, (.nodes[] | [.names, .live, .stand_ins[0]])]')" \
        '["rehearsal","up",["rg[01-02]",true,"gpus"],["rg[03-26]",false,"gpus"]]'
    contains "$(user tarn status)" "is up"
    contains "$(tarn logs --on rg02 slurmd)" "slurmd started"
    run -1 tarn app list
    contains "$output" "holds a rehearsal; run this command in it"
    run -1 user tarn down
    contains "$output" "only root can stop this machine's cluster"
    as root scontrol update nodename=rg01 state=drain reason=fan
    run -1 tarn status
    contains "$output" "degraded"
    contains "$output" "fan"
}
