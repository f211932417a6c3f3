#!/usr/bin/env bats
# Nodes that a project owns: its first claim, others' borrowing, and its own use of the shared nodes.
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
portal: false
projects: [speech, vision]
nodes:
  common: {cores: 32, memory: 256 GB, gpus: {type: l40s, count: 4}}
  small: {cores: 16, memory: 64 GB, gpus: {type: t4, count: 1}}
  ours: {cores: 64, memory: 512 GB, gpus: {type: a100, count: 8}, owner: Vision}
scheduling:
  default_time: 2h
  max_gpus_per_user: {total: 2}
  max_gpus_per_project: 3
  preemptible: {warning: 5s}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    [ "$(id -u)" = 0 ] || return 0
    tarn node drain --reason "for the last test" small
    add_user ada --project vision
    tarn project add vision ada --leader
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() {
    [ "$(id -u)" != 0 ] || as root scancel --user=ada
    clear_queue
}

owner() { as ada sbatch --parsable -o /dev/null "$@" --wrap 'sleep 600'; }
other() { as demo2 sbatch --parsable -o /dev/null "$@" --wrap 'sleep 600'; }
place() { echo "$(field "$1" partition) $(field "$1" nodelist)"; }

@test "the owner's jobs get its nodes outside the caps, and others are told how to borrow them" {
    job=$(owner --gpus=6)
    await_state "$job" RUNNING
    equal "$(place "$job")" "owned-vision ours"
    refused "borrow a project's own nodes with --qos=preemptible" --gpus=a100:1
    refused "belong to the project vision; its members add --account=vision" -w ours
    refused "belong to the project vision" -p owned-vision
    await_state "$(owner --gpus=l40s:2)" RUNNING
    # This job takes the last free GPUs. A slow check must not find them taken by the job itself.
    filter=/var/lib/tarn/cluster/run/etc/tarn-filter
    as root mv $filter /tmp/filter
    printf '#!/bin/sh\nsleep 0.6\nexec /tmp/filter "$@"\n' | as root install /dev/stdin $filter
    said=$(other --gpus=2 2>&1)
    as root mv /tmp/filter $filter
    [[ $said =~ ^[0-9]+$ ]]
    await_state "$said" RUNNING
    run -0 --separate-stderr occupy --gpus=1
    # shellcheck disable=SC2154 # bats sets it
    contains "$stderr" "with --qos=preemptible it would start there now"
    equal "$(field "$output" qos)" normal
    suggests() { [[ $(user tarn why "$1") == *"with --qos=preemptible, it could start now on ours"* ]]; }
    eventually 20 suggests "$output"
}

# bats test_tags=slow
@test "a borrower gives way to the owner, and is requeued" {
    await_state "$(other --gpus=2)" RUNNING
    borrower=$(occupy --qos=preemptible --gpus=8)
    await_state "$borrower" RUNNING
    job=$(owner --gpus=2)
    tick head
    await_state "$job" RUNNING 95
    equal "$(place "$job")" "owned-vision ours"
    await_state "$borrower" PENDING
}

# bats test_tags=slow
@test "when its nodes are full, the owner's jobs use the shared ones within the caps" {
    full=$(owner --gpus=8)
    await_state "$full" RUNNING
    jobs=("$(owner --gpus=1)" "$(owner --gpus=1)" "$(owner --gpus=1)" "$(owner -p owned-vision --gpus=1)")
    # shellcheck disable=SC2317 # eventually calls it
    has_moved() { tick head && [ "$(as ada squeue -h -t R -p main -o %N | xargs)" = "common common" ]; }
    eventually 60 has_moved
    equal "$(place "${jobs[3]}")" "owned-vision "
    left=$(as ada squeue -h -t PD -j "${jobs[0]},${jobs[1]},${jobs[2]}" -o %A)
    as ada scancel "$full"
    await_state "$left" RUNNING
    equal "$(place "$left")" "owned-vision ours"
}

# bats test_tags=slow
@test "a leader's limit on each member holds on the project's own nodes" {
    as ada tarn limit set --project vision --each-member --gpus 5
    await_state "$(owner --gpus=4)" RUNNING
    job=$(owner --gpus=2)
    is_limited() { tick head && [[ $(as ada tarn why "$job") == *"each member of vision is 5 GPUs. Running jobs hold 4"* ]]; }
    eventually 30 is_limited
    as ada tarn limit remove --project vision --each-member
    await_state "$job" RUNNING
}

# It changes the site, so it comes last.
# bats test_tags=slow
@test "a job with no time and no type moves to shared nodes that go by time, and keeps off a capped type" {
    change_site 's/^  default_time: 2h/  by_walltime: [1h, 12h]/; s/{total: 2}/{total: 2, l40s: 1}/'
    tarn node resume small
    await_state "$(owner --gpus=8)" RUNNING
    job=$(owner --gpus=1)
    has_moved() { tick head && field_is "$job" state RUNNING; }
    eventually 60 has_moved
    equal "$(place "$job")" "upto-12h small"
}
