#!/usr/bin/env bats
# Limits for a user, a project and its members, beside the site's caps, a pool for long jobs and preemptible jobs.
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
portal: false
projects: [vision, speech]
nodes:
  old: {cores: 64, memory: 256 GB, gpus: {type: l40s, count: 8}}
  new: {cores: 32, memory: 256 GB, gpus: {type: h100, count: 4}}
  spare: {cores: 8, memory: 64 GB}
scheduling:
  default_time: 2h
  max_time: 1d
  max_gpus_per_user: 2
  max_gpus_per_project: 5
  keep_for_short_jobs: {gpus: 3, max_time: 1h}
  preemptible: {warning: 5s}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    [ "$(id -u)" = 0 ] || return 0
    tarn project add vision demo2 --leader
    tarn project add vision demo1
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() {
    clear_queue
    [ "$(id -u)" = 0 ] || return 0
    tarn limit list --json | jq -r 'map([if .user then "--user=" + .user else empty end,
        if .project then "--project=" + .project else empty end,
        if .each_member then "--each-member" else empty end] | join(" ")) | unique[]' |
        while read -r -a holder; do tarn limit remove "${holder[@]}" </dev/null || true; done
}

other() { as demo2 sbatch --parsable -o /dev/null "$@" --wrap 'sleep 600'; }
waits() { eventually 30 says "$1" "$2" || { as root tarn why "$1" >&2 && return 1; }; }
says() { [[ $(as root tarn why "$1") == *"$2"* ]]; }
held() { user squeue -h -t R "$@" -O tres-alloc:0 | sed -n 's,.*gres/gpu=\([0-9]*\).*,\1,p' | awk '{sum += $1} END {print sum + 0}'; }
holds() { [ "$(held "${@:2}")" = "$1" ]; }
own_qos() { as root sacctmgr -nP list qos format=name | grep '^limits-' | xargs; }

@test "a user's limit is raised under their jobs, within the project's cap, and its end kills nothing" {
    refused "the limit in main is 2" --gpus=3
    first=$(occupy --gpus=2)
    second=$(occupy --gpus=2)
    await_state "$first" RUNNING
    run -0 tarn limit set --user demo1 --gpus 4 --until tomorrow
    contains "$output" "The limit is now 4 GPUs for demo1, until"
    equal "$(tarn limit list --json | jq -c '.[] | [.user, .gpus, .until]')" "[\"demo1\",4,\"$(date -d tomorrow +%F)\"]"
    await_state "$second" RUNNING
    third=$(occupy --gpus=1)
    waits "$third" "The limit for demo1 is 4 GPUs, until"
    waits "$(other --gpus=2)" "The limit for the project vision is 5 GPUs. Running jobs hold 4, and this job asks for 2."
    contains "$(user tarn limit show | grep '^demo1 .*4 GPUs')" "4 (100%)"

    tarn limit remove --user demo1
    equal "$(field "$third" qos) $(held -u demo1)" "normal 4"
    user scancel "$first"
    waits "$third" "The limit for demo1 is 2 GPUs. Running jobs hold 2"
    field_is "$second" state RUNNING
    user scancel "$second"
    await_state "$third" RUNNING
    tick head
    equal "$(own_qos)" ""
}

@test "wrong input, and callers who may not, are refused with the reason" {
    denied() { run ! "${@:2}" && contains "$output" "$1"; }
    denied "say whose limit it is" tarn limit set --gpus 2
    denied "say what to limit" tarn limit set --user demo1
    denied "there is no user 'nobody2'" tarn limit set --user nobody2 --gpus 2
    denied "--gpus '-1' is no whole number" tarn limit set --user demo1 --gpus=-1
    denied "no node has GPUs of type 'h1000'; did you mean 'h100'" tarn limit set --user demo1 --gpus 1 --type h1000
    denied "has passed" tarn limit set --user demo1 --gpus 1 --until 2020-01-01
    denied "only an administrator, or a leader" user tarn limit set --user demo1 --gpus 9
    denied "only a leader of speech" as demo2 tarn limit set --project speech --each-member --gpus 1
    denied "only an administrator can change a project's own" as demo2 tarn limit set --project vision --gpus 9
    denied "may have 2 GPUs, and a leader can only set less" as demo2 tarn limit set --project vision --each-member --gpus 3
    denied "there is no such limit" tarn limit remove --user demo1
    equal "$(tarn limit list --json)" "[]"
}

# bats test_tags=slow
@test "a raised project leaves the GPUs for short jobs, and other projects keep the site's cap" {
    tarn project add speech demo1
    tarn limit set --project vision --gpus 12
    tarn limit set --user demo1 --gpus 12
    for _ in {1..7}; do occupy -A speech --gpus=1 -t 30; done
    eventually 30 holds 5 -A speech
    waits "$(occupy -A speech --gpus=1 -t 30)" "The limit for the project speech is 5 GPUs"
    clear_queue
    occupy --gpus=1 --array=1-11
    eventually 30 holds 9
    waits "$(other --gpus=1)" "3 are kept for short ones"
    await_state "$(other --gpus=1 -t 30)" RUNNING
    holds 10
    tarn project remove speech demo1
}

# bats test_tags=slow
@test "a user's limit says that it replaces a limit for each member, unless a leader has set that" {
    tarn limit set --project vision --each-member --gpus 1
    run -0 tarn limit set --user demo1 --gpus 3
    contains "$output" "for demo1, this also replaces the limit of 1 GPU for each member of vision"
    tarn limit remove --project vision --each-member
    as demo2 tarn limit set --project vision --each-member --gpus 1
    run -0 tarn limit set --user demo1 --gpus 4
    contains "$output" "the limit of 1 GPU for each member of vision still holds"
    [[ $output != *replaces* ]]
}

# bats test_tags=slow
@test "a leader limits each member, and preemptible jobs neither count nor wait" {
    before=$(occupy --gpus=1)
    await_state "$before" RUNNING
    as demo2 tarn limit set --project vision --each-member --gpus 1 --jobs 3 --time 3h
    refused "your limit, which 'tarn limit show' explains, is 1" --gpus=2
    refused "at most 3:00:00" --time=4:00:00
    next=$(occupy --gpus=1)
    waits "$next" "The limit for each member of vision is 1 GPU. Running jobs hold 1, and this job asks for 1. A leader"
    await_state "$(occupy --qos=preemptible --gpus=3)" RUNNING
    await_state "$(other --gpus=1)" RUNNING
    user scancel "$before"
    tick head
    await_state "$next" RUNNING
    run ! user scontrol update job="$(occupy --gpus=1)" Licenses=
    contains "$output" "submit a new job"
    as demo2 tarn limit set --user demo1 --gpus 2
    eventually 30 holds 2 -u demo1 -q normal
}

# bats test_tags=slow
@test "a job without a type cannot get round a cap on one, even if it was waiting" {
    early=$(occupy --hold --gpus=1)
    tarn limit set --user demo1 --gpus 12
    tarn limit set --project vision --gpus 12
    tarn limit set --user demo1 --gpus 1 --type H100
    await_state "$(occupy --gpus=h100:1 -t 30)" RUNNING
    await_state "$(occupy --gpus=l40s:8 -t 30)" RUNNING
    refused "the limit on that type is 1" --gpus=h100:2
    refused "the limit on that type is 1" --exclusive -w new
    user scontrol release "$early"
    late=$(occupy --gpus=1 -t 30)
    named=$(occupy --gpus=1 -t 30 -w new)
    waits "$named" "The limit for demo1 is 1 h100 GPU"
    await_state "$(other --gpus=h100:1 -t 20)" RUNNING
    equal "$(field "$early" state) $(field "$late" state)" "PENDING PENDING"
    run ! user scontrol update job="$late" ExcNodeList=
    contains "$output" "name a type"
}

# bats test_tags=slow
@test "waiting jobs follow a cap on a type as it comes and goes, and bookings of that type strand none" {
    plain=$(occupy --hold --gpus=1)
    choosy=$(occupy --hold --gpus=1 -x spare)
    tied=("$(occupy --hold --gpus=1 -w new)" "$(occupy --hold --gpus=1 -C h100)")
    excluded() { user squeue -h -j "$1" -O ExcNodes:0; }
    tarn limit set --user demo1 --gpus 2 --type h100
    equal "$(excluded "$plain")" new
    user scontrol release "${tied[@]}"
    for job in "${tied[@]}"; do await_state "$job" RUNNING; done
    user scancel "${tied[@]}"

    tarn reserve --name Later --gpus 1 --type h100 --users demo2 --from 'in 3d' --for 1h
    equal "$(tarn reserve list --json | jq -c '.[] | [.gpus, .whole_nodes]')" "[4,true]"
    user timeout 60 srun --gpus=h100:1 -t 10 true
    tarn reserve cancel later
    tarn reserve --name Today --gpus 4 --type h100 --users demo1 --from now --for 1h
    user timeout 60 srun --reservation=today --gpus=1 -t 10 true
    eventually 30 tarn reserve cancel today

    tarn limit remove --user demo1
    equal "$(excluded "$plain")" ""
    equal "$(excluded "$choosy")" spare
}

# bats test_tags=slow
@test "a standing limit holds again after a passing one" {
    tarn limit set --user demo1 --gpus 3
    run -0 tarn limit set --user demo1 --gpus 4 --until tomorrow
    contains "$output" "the earlier limit holds again: 3 GPUs"
    occupy --hold --gpus=4
    tarn limit remove --user demo1 --until tomorrow
    refused "is 3" --gpus=4
}

# bats test_tags=slow
@test "cores, memory, a job's length and running jobs can be limited, and a longer job allowed" {
    tarn limit set --user demo1 --cores 8 --memory '16 GB' --jobs 2 --time 3d
    refused "you may hold 8" -c 9 --mem=1G
    refused "you may hold 16G" --mem=17G
    refused "at most 3-0:00:00" --time=4-0
    long=$(occupy --time=2-12 -c 6 --mem=1G)
    await_state "$long" RUNNING
    waits "$(occupy -c 3 --mem=1G)" "The limit for demo1 is 8 cores. Running jobs hold 6"
    await_state "$(occupy --mem=1G)" RUNNING
    waits "$(occupy --mem=1G)" "The limit for demo1 is 2 running jobs"
    equal "$(printf '#!/bin/sh\n#SBATCH -t 2-12\ntrue\n' | user tarn check - 2>&1 | grep -c error)" 0
    run ! as demo2 sbatch --qos=limits-user-demo1 --time=2-12 --wrap true
    contains "$output" "at most 1 day"
    tarn limit remove --user demo1 --time
    equal "$(field "$long" state) $(field "$long" timelimit)" "RUNNING 2-12:00:00"
    refused "at most 1 day" --time=2-12
}

# bats test_tags=slow
@test "a request for more is approved until a moment, ends by itself, and outlasts an apply" {
    run -0 user tarn limit request --gpus 4 --until tomorrow --reason "a deadline"
    contains "$output" "asks for a limit of 4 GPUs for demo1"
    tarn request approve "$(tarn request list --pending --json | jq '.[0].id')" --until 'in 1min'
    change_site 's/default_time: 2h/default_time: 3h/'
    job=$(occupy --gpus=4)
    await_state "$job" RUNNING
    has_none() { tick head && [ "$(tarn limit list --json)" = "[]" ]; }
    eventually 100 has_none
    field_is "$job" state RUNNING
    refused "the limit in main is 2" --gpus=4
    contains "$(tarn outbox list --json | jq -r '.[].body')" "The limit of 4 GPUs for demo1 has ended."
}
