#!/usr/bin/env bats
# What the status page and the guide say that a job gets, against real submissions.
# shellcheck disable=SC2016 # the machines expand their own variables
# bats file_tags=slow
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
nodes:
  a: {names: "n[1-2]", cores: 8, memory: 16 GB, gpus: {type: a100, count: 2}}
  b: {names: n3, cores: 12, memory: 32 GB, gpus: {type: l40s, count: 2}}
scheduling:
  default_time: 2h
  keep_for_short_jobs: {gpus: 2, max_time: 1h}
  preemptible: {warning: 50m}
  partitions:
    main: {default: true}
    students: {nodes: b, jobs_per_gpu: 3}
    whole: {nodes: a, whole_nodes: true}
EOT
    start_rehearsal --nodes 3 "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

# agrees SEED STEPS JQ_CONDITION
agrees() {
    run timeout 3000 "$BUILD/tarn" rehearse exec --user root -- env TARN_TEST_PATIENCE="$PATIENCE" python3 - "$1" "$2" \
        https://localhost "$(as demo2 tarn portal token add)" <"$BATS_TEST_DIRNAME/forecast.py" 3>&-
    echo "$output"
    jq -e ".disagreed == 0 and $3" <<<"${lines[-1]}"
}

page_says() { [[ $(browse nobody -f "$PORTAL/status") == *"$1"* ]]; }

@test "during maintenance the page says so, no GPU is free, and the wait lasts until its end" {
    tarn maintenance --from now --for 3h --reason 'New disks'
    eventually 30 page_says "In maintenance: no job can start"
    api_shows nobody /status '.state == "maintenance" and all(.gpus[]; .free == 0 and .unavailable == .total)
        and all(.partitions[]; .nodes == 0 and .wait_seconds > 10500 and .wait_seconds <= 10900)'
    browse nobody -f "$PORTAL/metrics" | grep -x 'tarn_service_up{service="nodes"} 0'
    contains "$(user tarn status)" "n[1-3] are in maintenance until"
    as root sh -c 'scontrol delete "$(scontrol -o show reservation | cut -d " " -f 1)"'
}

@test "the wait allows for every task of an array that Slurm has planned" {
    as root scontrol update nodename=n1,n2 state=drain reason=test
    tarn maintenance --from now --for 1h
    occupy -p upto-1h --gpus=1 -t 45 --array=1-3
    eventually 60 api_shows nobody /status '.partitions[] | select(.name == "upto-1h").wait_seconds | . > 11400 and . < 12900'
    clear_queue
    as root sh -c 'scontrol update nodename=n1,n2 state=undrain; scontrol delete "$(scontrol -o show reservation | cut -d " " -f 1)"'
}

@test "a booked GPU is not free, whether or not its holder uses it, and its neighbour is" {
    free_a100() { eventually 30 api_shows nobody /status "(.gpus[] | select(.type == \"a100\").free) == $1 and ${2-true}"; }
    tarn reserve --name class --gpus 1 --nodes n1 --users demo1 --for 1h
    free_a100 3
    await_state "$(occupy --reservation=class --gpus=1 -t 30)" RUNNING
    free_a100 3 '([.partitions[].running] | add) == 1'
    await_state "$(occupy -w n1 --gpus=1 -t 30)" RUNNING
    free_a100 2
    clear_queue
    tarn reserve cancel class
}

@test "a GPU that has a share is not free, and its neighbour is" {
    await_state "$(occupy -p students --gpus=1 -t 30)" RUNNING
    eventually 30 api_shows nobody /status '(.gpus[] | select(.type == "l40s").free) == 1 and
        (.partitions[] | select(.name == "students").wait_seconds) == 0'
    await_state "$(occupy -w n3 --gpus=1 -t 30)" RUNNING
}

# job_gets OPTION...: "CORES MEGABYTES MINUTES" of a real job with those options.
job_gets() {
    local job
    job=$(submit -o /dev/null "$@" --wrap true)
    await_state "$job" COMPLETED
    field "$job" tres-alloc | tr , '\n' | awk -F = -v limit="$(field "$job" timelimit)" '{have[$1] = $2} END {
        split(limit, time, ":"); print have["cpu"], have["mem"] * (have["mem"] ~ /G/ ? 1024 : 1), time[1] * 60 + time[2]}'
}

# as_shown CELL TIME GOT: a cell such as "4 cores, 7.59 GB" is right to its three digits, and promises no more.
as_shown() {
    echo "the guide shows '$1' for '$2', and the job got '$3'"
    awk -v cell="$1" -v time="$2" -v got="$3" 'BEGIN {
        split(cell == "the whole node" ? "8 cores, 15.1 GB" : cell, shown, " "); split(got, real, " ")
        megabytes = shown[3] * (shown[4] ~ /GB/ ? 1024 : 1)
        exit !(shown[1] == real[1] && megabytes <= real[2] && megabytes > 0.99 * real[2] && time * 60 == real[3])}'
}

@test "a job gets the time, cores and memory that the guide gives for its partition, for a share too" {
    mapfile -t rows < <(user tarn guide --json | jq -r '.pages[] | select(.name == "partitions") | .text' |
        sed -n '/^## What you get/,/^`--time/ {/^| `/ {s/ *| */|/g; s/`//g; s/upto-/&1h/; p}}')
    equal "${#rows[@]}" 5
    for row in "${rows[@]}"; do
        IFS='|' read -r _ partition time with_gpu without <<<"$row"
        as_shown "$with_gpu" "$time" "$(job_gets -p "$partition" --gpus=1)"
        as_shown "$without" "$time" "$(job_gets -p "$partition")"
    done
}

@test "free GPUs and waits agree with real jobs in a few random states" {
    agrees 1 2 '([.[]] | add) == 3'
}

@test "free GPUs and waits agree with real jobs in many random states" {
    agrees "${SEED:-2}" 60 '."no wait" > 3 and .wait > 3 and .free > 3 and ."none free" > 0'
}

@test "a whole node that has more memory for each core than the others gives a job at least what the guide says" {
    change_site 's/^    whole: {nodes: a, /    whole: {/'
    contains "$(user tarn guide --json)" "| all of the node's cores, and at least 1.89 GB for each |"
    as_shown "8 cores, 15.1 GB" 2 "$(job_gets -p whole -w n1 --gpus=1)"
    as_shown "12 cores, 30.3 GB" 2 "$(job_gets -p whole -w n3 --gpus=1)"
}

@test "the guide's examples work for each reader, in a terminal and in the portal, where a partition is one project's" {
    change_site 's/^    main: .*/    main: {default: true, max_nodes_per_job: 1}/; s/^    whole: {/&accounts: [red], /
        /keep_for_short_jobs/d; $aprojects: [general, red]'
    tarn project add red demo2
    for reader in demo1 demo2; do
        guide_passes --user "$reader" partitions gpus multi-node
        sign_in "$reader"
    done
    contains "$(as demo2 tarn guide multi-node)" "--partition=whole"
    contains "$(browse demo2 -f "$PORTAL/guide/multi-node.md")" "--partition=whole"
    for text in "$(user tarn guide multi-node)" "$(browse demo1 -f "$PORTAL/guide/multi-node.md")" "$(browse nobody -f "$PORTAL/guide/multi-node.md")"; do
        contains "$text" "kept for certain projects"
    done
}
