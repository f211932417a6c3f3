#!/usr/bin/env bats
# Budgets of GPU hours, and the report of use.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  whole: {names: w1, cores: 64, memory: 256 GB, gpus: 8}
  shared: {names: s1, cores: 8, memory: 64 GB, gpus: 1}
scheduling:
  preemptible: {warning: 1m}
  partitions:
    main: {nodes: whole, default: true, default_time: 10m}
    shared: {nodes: shared, jobs_per_gpu: 4}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
}

teardown_file() { stop_rehearsal; }

setup() {
    need_root
    PROJECT=p$BATS_TEST_NUMBER
    tarn project create "$PROJECT" --leader demo1
}

teardown() { clear_queue; }

budget() { user tarn usage --project "$PROJECT" --json | jq ".budgets[0].$1 + 0"; }
# A short job's end can reach the accounting before the rest of its record, such as its partition.
is_recorded() { user sacct -XnPo partition,state -j "$job" | grep -q "^[^|].*$1"; }
is_true() { [ "$(jq -n "$1")" = true ]; }

# past_job PARTITION RESOURCE COUNT START HOURS: writes into Slurm's database a job from days ago.
past_job() {
    local start
    start=$(date -d "$4" +%s)
    as root mariadb --skip-ssl -S /var/lib/tarn/cluster/run/database/socket slurm_acct_db -e "SET sql_mode = '';
        INSERT INTO lab_job_table SET id_job = $start % 1000000, account = '$PROJECT', \`partition\` = '$1', state = 3,
        id_assoc = (SELECT id_assoc FROM lab_assoc_table WHERE acct = '$PROJECT' AND user = 'demo1'), id_user = $(user id -u),
        time_submit = $start, time_eligible = $start, time_start = $start, time_end = $start + $5 * 3600,
        tres_alloc = concat('1=2,', (SELECT id FROM tres_table WHERE name = '$2'), '=$3')"
}

@test "a job that cannot fit is told so at submit time, under any QOS; one without GPUs runs" {
    tarn project budget "$PROJECT" 2
    refused "could take 4.00 GPU hours, and $PROJECT has 2.00 of its budget of 2.00 left. Ask for --time=0:30:00 or less" \
        -A "$PROJECT" --gpus=4 -t 1:00:00
    refused "budget" -A "${PROJECT^^}" --qos=preemptible --gpus=4 -t 1:00:00
    refused "budget" -A "$PROJECT" --exclusive -t 1:00:00
    refused "could take 2.25 GPU hours" -A "$PROJECT" -p shared --gpus=1 -t 9:00:00
    user srun -A "$PROJECT" -p shared --gpus=1 -t 7:00:00 true
    user srun -A "$PROJECT" -t 2-0 true
    user srun --gpus=4 -t 1-0 true
    equal "$(field "$(occupy -A "$PROJECT" --gpus=1)" timelimit)" 10:00
}

# bats test_tags=slow
@test "Slurm holds back what would overdraw it, kills nothing, and starts it once hours are granted" {
    tarn project budget "$PROJECT" 1 --per month
    first=$(occupy -A "$PROJECT" --gpus=1 -t 40)
    await_state "$first" RUNNING
    tick head
    run -0 --separate-stderr occupy -A "$PROJECT" --qos=preemptible --gpus=1 -t 40
    second=$output
    # shellcheck disable=SC2154 # bats sets it
    contains "$stderr" "starts only if they end early"
    await_reason "$second" AssocGrpGRESMinutes
    run ! user timeout 5 srun -A "$PROJECT" -p shared --gpus=1 -t 2:00:00 true
    contains "$output" "AssocGrpGRESMinutes"

    tarn project budget "$PROJECT" 0 --per month
    sleep 35 # Slurm looks for jobs to kill every 30 s
    field_is "$first" state RUNNING
    id=$(user tarn request new gpu-hours --project "$PROJECT" --amount 1.5 --json | jq .id)
    run -1 user tarn request approve "$id"
    contains "$output" "only an administrator can decide"
    tarn request approve "$id"
    equal "$(budget gpu_hours)" 1.5
    await_state "$second" RUNNING 60
}

@test "use does not decay, shared GPUs count at their rate, and only the period counts" {
    past_job main gpu 2 "40 days ago" 3
    past_job main gpu 4 "20 days ago" 2
    past_job shared shard 1 "30 hours ago" 4
    tarn project budget "$PROJECT" 10 --from "$(date -d "25 days ago" +%F)"
    equal "$(budget used) $(budget left)" "9 1"
    # As good as any amount of decay.
    as root sacctmgr -i modify account where name="$PROJECT" set RawUsage=0
    tick head
    refused "has 1.00 of its budget of 10.00 left" -A "$PROJECT" --gpus=2 -t 31
    equal "$(as root sacctmgr -nP list associations account="$PROJECT" format=grptresmins | head -n 1)" gres/gpu=60,gres/shard=240
    equal "$(user tarn usage --project "$PROJECT" --json | jq '[.rows[].gpu_hours] | add')" 15
    contains "$(user tarn usage)" "In shared, an hour on a shared GPU counts as 1/4"

    tarn project budget "$PROJECT" 100 --from 2020-01-01 --until 2020-12-31
    refused "has 0.00" -A "$PROJECT" --gpus=1 -t 1
    tarn project budget "$PROJECT" none
    user srun -A "$PROJECT" --gpus=8 -t 1-0 true
}

@test "the report splits a job between months, and agrees with Slurm's own records" {
    this=$(date +%Y-%m-01)
    month=$(date -d "$this - 1 month" +%Y-%m)
    before=$(date -d "$this - 2 months" +%Y-%m)
    past_job main gpu 3 "$month-01 00:00 1 hour ago" 3
    equal "$(user tarn usage --project "$PROJECT" --csv | tail -n +2)" \
        "$PROJECT,demo1,,$before,1,3,2,,,,"$'\n'"$PROJECT,demo1,,$month,0,6,4,,,,"
    job=$(user srun -A "$PROJECT" --gpus=8 sh -c 'sleep 3; echo $SLURM_JOB_ID')
    eventually 30 is_recorded COMPLETED
    hours=$(user tarn usage --project "$PROJECT" --from "$this" --json | jq '.rows[0].gpu_hours')
    is_true "$hours * 3600 / 8 | round == $(user sacct -XnPo elapsedraw -j "$job")"
    run -1 as demo2 tarn usage --project "$PROJECT"
    contains "$output" "you have no such project"
    [[ $(as demo2 tarn usage) != *"$PROJECT"* ]]
}

hours() { user tarn usage --project "$PROJECT" --json | jq "[.rows[].$1] | add | values + 0"; }
forget_history() { as root mariadb --skip-ssl -S /var/lib/tarn/cluster/run/database/socket slurm_acct_db -e "DELETE FROM lab_job_table"; }

@test "suspended time is free, and each run of a requeued job counts" {
    job=$(occupy -A "$PROJECT" --gpus=8)
    await_state "$job" RUNNING
    sleep 1
    as root scontrol suspend "$job"
    eventually 30 is_recorded SUSPENDED
    before=$(hours gpu_hours)
    sleep 2
    equal "$(hours gpu_hours)" "$before"
    as root scontrol resume "$job"
    as root scontrol requeue "$job"
    await_state "$job" PENDING
    as root scontrol update "job=$job" starttime=now
    await_state "$job" RUNNING 60
    sleep 1
    as root scontrol suspend "$job"
    sleep 2
    user scancel "$job"
    eventually 30 is_recorded CANCELLED
    equal "$(hours jobs)" 2
    runs=$(user sacct -XDnPo elapsedraw -j "$job" | paste -sd +)
    is_true "($(hours gpu_hours) * 3600 / 8 | round) == $runs and $runs > 0"
}

# It changes the site, so no test that needs a shared GPU can follow it.
# bats test_tags=slow
@test "recorded usage stays as it is when the sharing changes, and when Slurm loses its history" {
    past_job shared shard 1 "3 days ago" 8
    tarn project budget "$PROJECT" 10 --from "$(date -d "25 days ago" +%F)"
    equal "$(hours gpu_hours) $(budget used)" "2 2"
    change_site 's/jobs_per_gpu: 4/jobs_per_gpu: 2/'
    # This record reaches Slurm's database only after the change.
    past_job shared shard 1 "2 days ago" 4
    equal "$(hours gpu_hours) $(budget used)" "3 3"
    job=$(user srun -A "$PROJECT" -p shared --gpus=1 -t 5 sh -c 'sleep 2; echo $SLURM_JOB_ID')
    eventually 30 is_recorded COMPLETED
    all=$(hours gpu_hours)
    is_true "(($all - 3) * 3600 * 2 | round) == $(user sacct -XnPo elapsedraw -j "$job")"
    change_site 's/, jobs_per_gpu: 2//'
    forget_history
    tick head
    equal "$(hours gpu_hours) $(budget used)" "$all $all"
    refused "of its budget of 10.00 left. Ask for --time=0:52:00" -A "$PROJECT" --gpus=8 -t 60
}

# bats test_tags=slow
@test "recorded usage comes back with a backup of the head" {
    past_job main gpu 2 "4 days ago" 4
    equal "$(hours gpu_hours)" 8
    forget_history
    as root tarn head backup
    as root tarn down
    as root tarn head restore
    equal "$(hours gpu_hours)" 8
}

@test "while Slurm's accounting is down, the report has what is recorded, and says so" {
    past_job main gpu 1 "5 days ago" 4
    equal "$(hours gpu_hours)" 4
    break_command sacct
    run -0 user tarn usage --project "$PROJECT" --csv
    mend_command sacct
    contains "$output" "note: this is the usage up to"
    contains "$output" "$PROJECT,demo1,"
}
