#!/usr/bin/env bats
# Single GPUs fail, or are disabled. The GPUs' device files and the kernel's log are stand-ins.
# shellcheck disable=SC2016 # the jobs expand their own variables
load portal

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
nodes:
  box:
    cores: 8
    memory: 16 GB
    gpus: [{type: a6000, count: 3}, {type: rtx3090, count: 1}, {type: h100, count: 2, memory: 80 GB, mig: 2x3g.40gb}]
  twin: {cores: 8, memory: 16 GB, gpus: {type: l4, count: 2}}
scheduling:
  preemptible: {warning: 10s}
  partitions:
    main: {nodes: box, default: true}
    shared: {nodes: twin, jobs_per_gpu: 2}
EOT
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

# A job of one core. Its first line of output has the device files that it can open.
PROBE='for f in /dev/nvidia[0-9]; do (: <$f) 2>&1 | grep -q "not permitted" || printf "%s " ${f#/dev/}; done; echo ready'
start() {
    local job
    job=$(submit -c1 --mem=100M "$@" --wrap "$PROBE; sleep 600") && eventually 40 printed "$job" ready && echo "$job"
}
gpu_of() { output_of "$1" | sed -n 's/nvidia\([0-9]\) .*ready/\1/p' | tail -n 1; }

held() { as root squeue -h -p tarn-hold -t R -w "$1" | wc -l; }
# holds NODE COUNT: after a round of its monitor, the node takes jobs and has so many placeholders.
holds() { tick "$1" >/dev/null && [ "$(held "$1")" = "$2" ] && [[ $(node_field "$1" state) =~ ^(mixed|allocated|idle) ]]; }
# head_knows NODE INDEX STATE
head_knows() {
    tick "$1" >/dev/null && tick head >/dev/null &&
        [ "$(tarn node gpu list --json "$1" | jq -r ".[] | select(.index == $2) | .state")" = "$3" ]
}
counted() { user sinfo -hn "$1" -o %G | head -n 1; }
# xid NODE INDEX CODE
xid() { on "$1" tee -a /dev/kmsg <<<"4,$((${EPOCHREALTIME/[.,]/} / 1000)),1,-;NVRM: Xid (PCI:0000:0$(($2 + 1)):00): $3, pid=7"; }
why_says() { [[ $(user tarn why "$1" | xargs -0 | tr -s '\n ' ' ') == *"$2"* ]]; }
is_accounted() { [ "$(user sacct -nXPo state -j "$1")" = RUNNING ]; }

@test "a GPU that fails costs only its own job, and no later job gets it" {
    other=$(start --gpus=a6000:1)
    victim=$(start --gpus=a6000:1 --no-requeue)
    bad=$(gpu_of "$victim")
    eventually 10 is_accounted "$victim"
    xid box "$bad" 48
    eventually 40 holds box 1
    await_state "$victim" CANCELLED
    contains "$(output_of "$victim")" "GPU $bad of box has failed: it reported Xid 48"
    eventually 20 why_says "$victim" "GPU $bad of box has failed"
    tarn node drain --reason "new fan" box
    tarn node resume box
    eventually 40 holds box 1
    eventually 30 head_knows box "$bad" "out of service"
    next=$(start --gpus=a6000:1)
    [ "$(gpu_of "$next")" != "$bad" ]
    field_is "$other" state RUNNING
    equal "$(user squeue -h | wc -l) $(tarn status --json | jq .jobs.running)" "2 2"
    run -0 tarn node gpu enable box "$bad"
    equal "$output $(held box)" "GPU $bad of box is in service. 0"
}

@test "a GPU that is enabled before the head has taken in its fault is in service" {
    pause_monitors box
    xid box 2 48
    # A round reports what the round before has found.
    tick box
    tick box
    on head test -e /var/lib/tarn/cluster/link/arrivals/box.json
    run -0 tarn node gpu enable box 2
    resume_monitors box
    equal "$output" "GPU 2 of box is in service."
}

@test "bad input is refused with the reason" {
    run -1 tarn node gpu disable box 9
    contains "$output" "box has no GPU 9"
    run -2 tarn node gpu disable box two
    contains "$output" "INDEX must be a GPU's number"
    run ! tarn node gpu disable --reason $'a\nb' box 0
    contains "$output" "give one line"
    run -1 user tarn node gpu enable box 0
    contains "$output" "needs root"
    refused "tarn-hold" -p tarn-hold
}

# bats test_tags=slow
@test "a lost GPU is held among free ones, ahead of the queue; it leaves the count when idle, and comes back" {
    other=$(start --gpus=rtx3090:1 -p preemptible)
    all=$(submit -c1 --mem=100M --gpus=4 -p preemptible --wrap true)
    on box mv /dev/nvidia2 /dev/unplugged
    eventually 60 holds box 1
    eventually 30 head_knows box 2 "out of service"
    field_is "$other" state RUNNING
    equal "$(field "$other" restartcnt)" 0
    contains "$(user tarn status)" "GPU 2 of box is out of service: it does not answer"
    contains "$(user tarn node list)" "GPU 2 of box is out of service"
    why_says "$all" "It needs more GPUs than are in service"
    run -1 tarn doctor
    contains "$output" "GPU 2 is out of service"
    find_portal
    sign_in demo1
    eventually 20 api_shows demo1 /nodes '.nodes[0] | .gpus == 3 and .used_gpus == 1 and .gpus_out[0].index == 2'
    contains "$(browse demo1 "$PORTAL/metrics")" "tarn_gpus_out_of_service 1"
    contains "$(browse demo1 "$PORTAL/status")" "GPU 2 of box is out of service"
    as root /var/lib/tarn/cluster/run/etc/tarn-monitor alerts | grep -F "GPU 2 of box is out of service"

    user scancel "$other"
    has_left() { tick head >/dev/null && [[ $(counted box) == *gpu:a6000:2* ]] && node_is box idle; }
    eventually 90 has_left
    equal "$(held box)" 0
    await_reason "$all" BadConstraints
    why_says "$all" "GPU 2 of box is out of service"
    on box mv /dev/unplugged /dev/nvidia2
    eventually 90 head_knows box 2 "in service"
    as root /var/lib/tarn/cluster/run/etc/tarn-monitor alerts | grep -F "GPU 2 of box is back in service"
    await_state "$all" COMPLETED 60
    equal "$(tarn usage --json | grep -c '"root"')" 0
}

# bats test_tags=slow
@test "a job that dies of a GPU's fault before any check is requeued" {
    keeper=$(start)
    job=$(submit -c1 --mem=100M --gpus=a6000:1 --wrap "$PROBE"'; [ "$SLURM_RESTART_COUNT" ] && exit; until [ -e die ]; do sleep 0.2; done; exit 1')
    eventually 30 printed "$job" ready
    bad=$(gpu_of "$job")
    pause_monitors box
    xid box "$bad" 95
    user touch die
    await_node box draining
    await_state "$job" FAILED
    resume_monitors box
    await_state "$job" COMPLETED 90
    [ "$(gpu_of "$job")" != "$bad" ]
    why_says "$job" "GPU $bad of box has failed: it reported Xid 95"
    field_is "$keeper" state RUNNING
    tarn node gpu enable box "$bad"
}

# bats test_tags=slow
@test "between the monitor's rounds, the Prolog and the Epilog keep jobs off a bad GPU" {
    as root rm -f /usr/sbin/sendmail
    keeper=$(start --gpus=a6000:1 --mail-type=REQUEUE)
    pause_monitors box
    on box mv /dev/nvidia3 /dev/unplugged
    job=$(submit -c1 --mem=100M --gpus=rtx3090:1 --wrap 'echo ran')
    await_node box draining
    contains "$(node_field box reason)" "tarn: a GPU is being taken out of service"
    await_state "$job" PENDING
    eventually 60 holds box 1
    as root scancel -p tarn-hold
    await_node box draining
    eventually 60 holds box 1
    field_is "$job" state PENDING
    on box mv /dev/unplugged /dev/nvidia3
    resume_monitors box
    await_state "$job" COMPLETED 60

    bad=$(gpu_of "$keeper")
    xid box "$bad" 62
    is_mailed() { tick box >/dev/null && tarn outbox list --json | grep -q "GPU $bad of box has failed"; }
    eventually 40 is_mailed
    tarn node gpu enable box "$bad"
}

# bats test_tags=slow
@test "disabling lets a job finish, and drains while other jobs have all the cores" {
    first=$(start --gpus=a6000:1)
    index=$(gpu_of "$first")
    run -0 tarn node gpu disable --reason "runs hot" box "$index"
    contains "$output" "may finish: job $first"
    field_is "$first" state RUNNING
    contains "$(tarn audit)" "box $index: runs hot"
    rest=$(start --gpus=a6000:2 -c3)
    waiting=$(submit -c1 --mem=100M --gpus=a6000:1 --wrap "$PROBE")
    user scancel "$first"
    eventually 40 holds box 1
    field_is "$waiting" state PENDING
    user scancel "$waiting"

    full=$(start --gpus=h100_3g.40gb:1 -c4)
    tarn node gpu disable box 3
    contains "$(node_field box reason)" "a GPU is being taken out of service: GPU 3"
    user scancel "$full"
    eventually 40 holds box 2
    field_is "$rest" state RUNNING
    run -1 tarn node reboot box
    contains "$output" "still runs 1 job ($rest)"
    tarn node gpu enable box 3
    tarn node gpu enable box "$index"
    equal "$(held box)" 0
}

# bats test_tags=slow
@test "each slice of a failed GPU is held, and its jobs alone are requeued" {
    jobs=()
    for _ in 1 2 3; do jobs+=("$(start --gpus=h100_3g.40gb:1)"); done
    bad=$(gpu_of "${jobs[2]}")
    xid box "$bad" 119
    eventually 60 holds box 2
    for job in "${jobs[@]}"; do
        equal "$(field "$job" restartcnt)" "$(($(gpu_of "$job") == bad))"
    done
    tarn node gpu enable box "$bad"
}

# bats test_tags=slow
@test "the jobs with shares of a failed GPU are requeued, and run on the other" {
    job=$(start -p shared --gpus=1)
    bad=$(gpu_of "$job")
    xid twin "$bad" 48
    has_moved() { tick twin >/dev/null && tick head >/dev/null && [ "$(gpu_of "$job")" = $((1 - bad)) ]; }
    eventually 120 has_moved
    user scancel "$job"
    clear_queue
    tarn node gpu enable twin "$bad"
}

# bats test_tags=slow
@test "on an idle node a GPU leaves Slurm's count at once, stays out across a restart, and returns at once" {
    tarn node gpu disable --reason "to be replaced" box 0
    contains "$(counted box)" "gpu:a6000:2"
    on box tarn down
    on box tarn up
    eventually 30 head_knows box 0 "out of service"
    run -0 tarn node gpu enable box 0
    equal "$output" "GPU 0 of box is in service."
    contains "$(counted box)" "gpu:a6000:3"
    user srun -c1 --mem=100M --gpus=4 true
}

# bats test_tags=slow
@test "no job starts beside a lost GPU that is back, until Slurm has been told of it" {
    counts() { tick box >/dev/null && tick head >/dev/null && [[ $(counted box) == *"$1"* ]] && node_is box idle; }
    on box mv /dev/nvidia2 /dev/unplugged
    eventually 90 counts gpu:a6000:2
    keeper=$(start --gpus=a6000:1)
    pause_monitors box
    on box mv /dev/unplugged /dev/nvidia2
    job=$(submit -c1 --mem=100M --wrap "$PROBE")
    await_node box draining
    contains "$(node_field box reason)" "tarn: a GPU has appeared"
    await_state "$job" PENDING
    resume_monitors box
    tarn node gpu disable --reason bad box 2
    tarn node gpu disable box 2
    equal "$(tarn node gpu list --json box | jq -r '.[] | select(.index == 2) | .reason')" bad
    node_is box draining
    field_is "$keeper" state RUNNING
    user scancel "$keeper" "$job"
    eventually 90 counts closed:1
    equal "$(user timeout 60 srun -c1 --mem=100M sh -c "$PROBE")" ready
    tarn node gpu enable box 2
}
