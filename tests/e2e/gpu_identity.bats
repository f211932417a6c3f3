#!/usr/bin/env bats
# A node's GPUs are known by their identity, and change only while it is idle. NVML and the device files are stand-ins.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

KINDS='[{type: a6000, count: 2}, {type: rtx3090, count: 2}]'

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
head: {name: head}
nodes:
  box:
    cores: 8
    memory: 8 GB
    gpus: 5
EOT
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    [ "$(id -u)" = 0 ] || return 0
    give_nvml box
    on box tee /run/nvml/devices <<'EOT'
0 01 2048 1 GPU-display NVIDIA T400
1 02 24576 0 GPU-a NVIDIA GeForce RTX 3090
2 03 49140 0 GPU-b NVIDIA RTX A6000
3 04 24576 0 GPU-c NVIDIA GeForce RTX 3090
4 05 49140 0 GPU-d NVIDIA RTX A6000
EOT
    eventually 60 is_reported
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

is_reported() { tick box && tick head && as root grep -q GPU-display /var/lib/tarn/cluster/machine.json; }
declare_gpus() { change_site "s/^    gpus: .*/    gpus: $1/"; }
offers() { [ "$(as root sinfo -hn box -o %G | sed -E 's/,(tmp|spare_[a-z]+):[^,]*//g')" = "$1" ]; }
follows() { tick head && offers "$1" && node_is box idle; }

# Prints the numbers of the device files that a job with these options can open.
opened() {
    user timeout 60 srun --mem=100M "$@" sh -c 'for n in 0 1 2 3 4; do (: </dev/nvidia$n) 2>&1 | grep -q "not permitted" || echo $n; done' | xargs
}

@test "an idle node changes before apply returns, each type gets its own cards, and the display card is closed" {
    declare_gpus "$KINDS"
    node_is box idle
    offers gpu:a6000:2,gpu:rtx3090:2,closed:1
    equal "$(opened --gpus=a6000:2)" "2 4"
    equal "$(opened --gpus=rtx3090:2)" "1 3"
    equal "$(opened)" ""
    equal "$(opened --exclusive --gpus=4)" "1 2 3 4"
    equal "$(on box cat /run/nvml/persistent2)" 1
}

# bats test_tags=slow
@test "a busy node keeps its GPUs and its job, and changes once it is idle" {
    job=$(occupy --gpus=rtx3090:1 --mem=100M)
    await_state "$job" RUNNING
    run -0 declare_gpus '{type: a6000, count: 2}'
    contains "$output" "the GPUs of box change once the jobs there have ended"
    contains "$output" "on box, GPU 1 (NVIDIA GeForce RTX 3090) is not in the site file, so it is closed to jobs"
    tick box
    equal "$(node_field box reason)" "tarn: its GPUs change once it is idle"
    offers gpu:a6000:2,gpu:rtx3090:2,closed:1
    field_is "$job" state RUNNING
    clear_queue
    eventually 60 follows gpu:a6000:2,closed:3
    equal "$(opened --exclusive --gpus=2)" "2 4"
}

# bats test_tags=slow
@test "an administrator's drain outlasts a change" {
    declare_gpus '{type: a6000, count: 2}'
    tarn node drain --reason mine box
    declare_gpus "$KINDS"
    equal "$(node_field box state), $(node_field box reason)" "drained, mine"
    tarn node resume box
    equal "$(opened --gpus=rtx3090:2)" "1 3"
}

# bats test_tags=slow
@test "slurmd starts while a device file is absent, and a job on another GPU runs on" {
    declare_gpus "$KINDS"
    job=$(occupy --gpus=rtx3090:1 --mem=100M)
    await_state "$job" RUNNING
    on box mv /dev/nvidia2 /dev/unplugged
    tick box
    on box s6-svc -r -wR -T 15000 /var/lib/tarn/cluster/run/services/slurmd
    tick head
    offers gpu:a6000:2,gpu:rtx3090:2,closed:1
    field_is "$job" state RUNNING
    equal "$(user timeout 60 srun --jobid="$job" --overlap echo alive)" alive
    on box mv /dev/unplugged /dev/nvidia2
    tick box
    clear_queue
    eventually 90 follows gpu:a6000:2,gpu:rtx3090:2,closed:1
}

# bats test_tags=slow
@test "a node that an earlier release left with no layout keeps the declared one for its running job" {
    declare_gpus '{type: a6000, count: 2}'
    job=$(occupy --gpus=a6000:1 --mem=100M)
    await_state "$job" RUNNING
    as root flock /var/lib/tarn/cluster sh -ec 'cd /var/lib/tarn/cluster
        jq "del(.members[] | .gpus, .gpu_layout)" machine.json >stripped; cat stripped >machine.json; rm stripped'
    as root tarn up
    eventually 60 is_reported
    offers gpu:a6000:2
    field_is "$job" state RUNNING
    clear_queue
    eventually 60 follows gpu:a6000:2,closed:3
}
