#!/usr/bin/env bats
# The portal's views of the GPUs and their history, on a site of 208 stand-in GPUs of which three nodes are live.
# bats file_tags=slow
# shellcheck disable=SC2016 # jq expands its own variables
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  big: {names: "gpu[01-25]", cores: 64, memory: 512 GB, gpus: {type: h100, count: 8, memory: 80 GB}}
  desk: {names: physics-department-workstation, cores: 32, memory: 256 GB, gpus: {type: a6000, count: 8, memory: 48 GB}}
  own1: {names: own1, cores: 8, memory: 32 GB, owner: speech}
  own2: {names: own2, cores: 8, memory: 32 GB, owner: vision}
projects: [teaching, speech, vision]
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    for who in demo1 demo2 root; do sign_in $who; done
    on gpu02 sh -c 'cat >/run/tarn-stand-in-gpus.json' <<<'{"5": {"busy": 30}}'
    JOB=$(submit -o /dev/null -N 2 --gres=gpu:h100:8 --wrap 'sleep 1800')
    OTHER=$(as demo2 sbatch --parsable -o /dev/null --gres=gpu:a6000:1 --wrap 'sleep 1800')
    export JOB OTHER
    await_state "$JOB" RUNNING
    await_state "$OTHER" RUNNING
    eventually 180 api_shows demo1 "/jobs/$JOB/gpus" '[.series[] | select([.values.busy[] | numbers] | length > 1)] | length == 16'
    eventually 120 api_shows demo2 "/jobs/$OTHER/gpus" '.gpus | length == 1'
}

teardown_file() { stop_rehearsal; }
setup() { need_root && cd "$BATS_TEST_TMPDIR" || return; }

hide() {
    { cat "$BATS_FILE_TMPDIR/site.yaml" && echo "slurm: {PrivateData: [$1]}"; } | as root sh -c 'cat >private.yaml; tarn apply private.yaml'
}
metrics() { browse nobody -f ${1:+-H "Authorization: Bearer $1"} "$PORTAL/metrics"; }
users_in() { metrics "$1" | grep -oP '\buser="\K\w+' | sort -u | xargs; }
refusal() {
    run -22 api "$1" GET "$2"
    contains "$output" "$3"
}

@test "the pages show every GPU, a job's straggler, an empty history and the cluster's past" {
    in_chromium gpu-pages.js "$JOB"
}

@test "a period or a subject that makes no sense is refused, with the reason" {
    refusal demo1 '/series?from=20&until=10' "'from' must be before 'until'"
    refusal demo1 '/events?from=20&last=10' "not both"
    refusal demo1 '/series?points=2001' "2000"
    refusal demo1 '/series?last=1h' "last"
    refusal demo1 '/series?kind=fan' "gpu"
}

@test "past jobs are shown to their owners and to administrators" {
    api_shows demo2 /gpu-jobs '[.jobs[].user] | unique == ["demo2"]'
    api_shows root /gpu-jobs '[.jobs[].user] | unique == ["demo1", "demo2"]'
    run -22 api demo2 GET "/jobs/$JOB/gpus"
    contains "$output" "you have no job $JOB"
    api_shows root "/jobs/$JOB/gpus" '[.series[] | select(.node == "gpu02")] | length == 8'
}

@test "what needs no sign-in names no project that owns nodes" {
    as root scontrol update PartitionName=owned-speech State=DOWN
    eventually 60 api_shows nobody /status '.services[0].detail == "No job starts in a project'\''s own partition."'
    for path in status status.json status.atom metrics; do browse nobody -f "$PORTAL/$path"; done >public
    as root scontrol update PartitionName=owned-speech State=UP
    run -1 grep 'speech\|vision' public
    equal "$(grep '^tarn_jobs_running.*owned' public)" 'tarn_jobs_running{partition="owned-*"} 0'
    equal "$(metrics "$(tarn portal token add --metrics)" | grep -oP '^tarn_jobs_running.partition="\Kowned[^"]*' | xargs)" "owned-speech owned-vision"
}

@test "the GPUs' figures reach Prometheus while the controller is down" {
    token=$(tarn portal token add --metrics)
    as root s6-svc -d /var/lib/tarn/cluster/run/services/slurmctld
    eventually 60 api_shows nobody /status '.services[0].state == "down"'
    metrics "$token" >down
    as root s6-svc -u /var/lib/tarn/cluster/run/services/slurmctld
    grep '^DCGM_FI_DEV_GPU_UTIL{gpu="5",Hostname="gpu02",.* 30$' down
    run -1 grep 'hpc_job=\|^tarn_gpu_state' down
    eventually 60 api_shows demo1 /gpus '.gpus | length == 208'
}

@test "PrivateData hides others' jobs, or the nodes, from all but administrators" {
    token=$(tarn portal token add --metrics)
    own=$(as demo2 tarn portal token add --metrics)
    eventually 30 equal_to "demo1 demo2" users_in "$own"

    hide jobs
    eventually 60 api_shows demo2 /gpus '.private and [.gpus[].jobs[].user] == ["demo2"] and ([.gpus[] | select(.state == "used")] | length) == 17'
    api demo2 GET /gpus >seen
    run -1 grep demo1 seen
    api_shows demo2 /jobs "[.jobs[].id] == [\"$OTHER\"]"
    equal "$(users_in "$own"); $(users_in "$token")" "demo2; demo1 demo2"

    hide nodes
    eventually 60 equal_to 403 status_of demo2 GET /gpus
    for path in /gpus '/series?kind=gpu' /events; do refusal demo2 "$path" "only to administrators"; done
    # The portal may have asked Slurm last before the controller hid the nodes.
    since=$(date +%s)
    eventually 30 api_shows root /nodes ".at > $since"
    api_shows demo2 /nodes '.nodes == [] and .gpus != []'
    api_shows root /nodes '.nodes | length == 28'
    equal "$(api root GET /gpus | jq -c '.error // ([.gpus[].jobs[].user] | unique)')" '["demo1","demo2"]'
    metrics >public
    grep '^tarn_gpus{' public
    run -1 grep Hostname public
    contains "$(metrics "$token")" 'DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="gpu01"'
}
