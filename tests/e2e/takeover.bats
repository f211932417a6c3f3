#!/usr/bin/env bats
# `up` and `join` on machines where people are working. NVML is a stand-in. The limits of systemd's
# slices are tested in tests/vm.
# shellcheck disable=SC2016 # the machines expand their own variables
# bats file_tags=slow
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
head: {name: n1}
nodes: {n: {names: "n[1-2]", cores: 4, memory: 8 GB, gpus: 2}}
portal: false
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }

has_left() { ! on "$1" test -e /var/lib/tarn/cluster; }
modes() { as root stat -c %a "$@" | xargs; }

# start_sweep MACHINE USER: a script that makes two runs on GPU 1. Each ends when /tmp/end-RUN appears.
start_sweep() {
    give_nvml "$1" from-zero
    on "$1" setsid -f runuser -u "$2" -- sh -c 'exec >/dev/null 2>&1 </dev/null; for run in 1 2; do
        sh -c "echo 1 900 90 >/run/nvml/claims/\$\$; echo \$\$ >/tmp/run-$run; until [ -e /tmp/end-$run ]; do sleep 0.5; done"; done'
    eventually 10 on "$1" test -s /tmp/run-1
}

@test "join says what it found, and changes nothing on a busy machine until somebody agrees" {
    tarn node remove n2
    eventually 30 has_left n2
    on n2 useradd --no-create-home --uid 2500 zoe
    start_sweep n2 zoe
    line=$(tarn node invite 2>/dev/null)
    run -0 paste_on n2 "$line --dry-run"
    contains "$output" "zoe is running"
    run -1 paste_on n2 "$line"
    contains "$output" "takes no jobs while process $(on n2 cat /tmp/run-1) (sh) of zoe uses GPU 1"
    contains "$output" "add --yes"
    run -1 on n2 script -qec "$line" /dev/null <<<n
    contains "$output" "nothing was changed"
    has_left n2
    on n2 script -qec "$line" /dev/null <<<y
    node_is n2 drained
}

@test "no job gets the GPU of a script that ran before, until its last run has ended" {
    contains "$(node_field n2 reason)" "of zoe uses GPU 1"
    job=$(submit -w n2 --gpus=2 --wrap true)
    on n2 touch /tmp/end-1
    eventually 10 on n2 test -s /tmp/run-2
    tick n2
    contains "$(node_field n2 reason)" "process $(on n2 cat /tmp/run-2) (sh)"
    equal "$(field "$job" state)" PENDING
    on n2 touch /tmp/end-2
    await_state "$job" COMPLETED 60
}

@test "down reopens the homes that tarn closed, and up says so before it closes them or drains the head" {
    as root sh -ec 'for name in ada ben; do useradd -m $name; chmod 755 /home/$name; done; tarn adopt'
    equal "$(modes /home/ada /home/ben)" "750 750"
    as ben chmod 700 /home/ben
    contains "$(as root tarn down)" "/home/ada is open to other users again"
    equal "$(modes /run/tarn-stand-in/storage/home/{ada,ben,demo1})" "755 700 700"
    start_sweep n1 ada
    run -0 as root tarn up
    contains "${output%%is up*}" "Other users lose access to /home/ada, until"
    contains "${output%%is up*}" "of ada uses GPU 1"
    equal "$(modes /home/ada /home/ben)" "750 700"
    node_is n1 drained
    as root sh -ec 'kill -0 $(cat /tmp/run-1); touch /tmp/end-1 /tmp/end-2'
    await_node n1 idle
}
