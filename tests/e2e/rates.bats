#!/usr/bin/env bats
# Weights and prices of GPUs, and limits on GPU hours.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  box:
    cores: 32
    memory: 256 GB
    gpus:
      - {type: h100, count: 4, weight: 4, price: 2.50 EUR}
      - {type: t4, count: 4, weight: 0.5}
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

# past_job TYPE COUNT START HOURS: writes into Slurm's database a job from days ago.
past_job() {
    local start
    start=$(date -d "$3" +%s)
    as root mariadb --skip-ssl -S /var/lib/tarn/cluster/run/database/socket slurm_acct_db -e "SET sql_mode = '';
        INSERT INTO lab_job_table SET id_job = $start % 1000000, account = '$PROJECT', \`partition\` = 'main', state = 3,
        id_assoc = (SELECT id_assoc FROM lab_assoc_table WHERE acct = '$PROJECT' AND user = 'demo1'), id_user = $(user id -u),
        time_submit = $start, time_eligible = $start, time_start = $start, time_end = $start + $4 * 3600,
        tres_alloc = concat('1=2,', (SELECT id FROM tres_table WHERE name = 'gpu'), '=$2,',
            (SELECT id FROM tres_table WHERE name = 'gpu:$1'), '=$2')"
}

total() { user tarn usage --project "$PROJECT" --json | jq "[.rows[].$1] | add + 0"; }

@test "a budget counts weighted hours, also for a job that names no type" {
    past_job h100 1 "3 days ago" 2
    tarn project budget "$PROJECT" 12 --from "$(date -d "25 days ago" +%F)"
    refused "could take 8.00 GPU hours at a weight of 4, and $PROJECT has 4.00 of its budget of 12.00 left. Ask for --time=1:00:00" \
        -A "$PROJECT" --gpus=h100:1 -t 2:00:00
    refused "at a weight of up to 4, and $PROJECT has 4.00 of its budget of 12.00 left. Ask for --time=1:00:00 or less, or for GPUs of type t4" \
        -A "$PROJECT" --gpus=1 -t 2:00:00
    refused "must name their type, as in --gpus=h100:1" -A "$PROJECT" -t 5 : -A "$PROJECT" --gpus=1 -t 5
    refused "could take 18.00 GPU hours" -A "$PROJECT" --exclusive -t 1:00:00
    contains "$(user tarn usage --project "$PROJECT" --csv)" ",1,2,4,12,8,4,,8,5,EUR"
    # The first job leaves 1 hour, and the second could take 2.
    await_state "$(occupy -A "$PROJECT" --gpus=t4:1 -t 6:00:00)" RUNNING
    job=$(occupy -A "$PROJECT" --gpus=1 -t 30)
    await_reason "$job" AssocGrpLicenseMinutes
    contains "$(user tarn why "$job" | xargs -0 | tr -s ' \n' ' ')" "The budget of $PROJECT is too small for it: 4.00 of 12.00"
    run -1 user scontrol update "job=$job" licenses=
    contains "$output" "could change what the job's GPUs cost"
}

@test "each member has hours of their own, which Slurm holds them to until the rule goes" {
    tarn project add "$PROJECT" demo2
    tarn limit set --project "$PROJECT" --each-member --gpu-hours 2 --per month
    refused "could take 4.00 GPU hours at a weight of 4, and 2.00 are left of the 2.00 a month that each member of $PROJECT may use" \
        -A "$PROJECT" --gpus=h100:1 -t 60
    run -1 user tarn check - <<<$'#!/bin/sh\n'"#SBATCH -A $PROJECT --gpus=h100:1 -t 60"$'\ntrue'
    contains "$output" "each member of $PROJECT may use"
    tarn user add loner --email loner@example.org --project "$PROJECT"
    tarn project remove "$PROJECT" loner
    for account in "" "--account=|" "--account=$PROJECT|"; do
        run -1 as loner env TARN_NO_CHECK=1 sbatch ${account:+"$account"} --wrap true
        [[ $output != *"job filter failed"* ]]
    done
    contains "$output" "Invalid account"
    await_state "$(occupy -A "$PROJECT" --gpus=h100:1 -t 20)" RUNNING
    job=$(occupy -A "$PROJECT" --gpus=h100:1 -t 20)
    await_reason "$job" AssocGrpGRESMinutes
    contains "$(as root tarn why "$job")" "The limit for each member of $PROJECT is too small for it this month"
    contains "$(user tarn limit show)" "2 GPU hours a month"
    as demo2 timeout 60 srun -A "$PROJECT" --gpus=h100:1 -t 30 true
    tarn limit remove --project "$PROJECT" --each-member
    await_state "$job" RUNNING 60
}

# bats test_tags=slow
@test "a user's hours span their projects, a project's hold beside its budget, and no job is killed" {
    tarn limit set --user demo1 --gpu-hours 4
    job=$(occupy --gpus=t4:2 -t 3:00:00)
    await_state "$job" RUNNING
    tick head
    refused "of the 4.00 that demo1 may use; jobs that run in other projects may still use" -A "$PROJECT" --gpus=t4:2 -t 2:00:00
    tarn limit set --user demo1 --gpu-hours 0
    sleep 35 # Slurm looks for jobs to kill every 30 s
    field_is "$job" state RUNNING
    user timeout 60 srun -A "$PROJECT" true
    tarn limit remove --user demo1
    tarn project budget "$PROJECT" 10
    tarn limit set --project "$PROJECT" --gpu-hours 1
    refused "1.00 are left of the 1.00 that the project $PROJECT may use" -A "$PROJECT" --gpus=t4:2 -t 2:00:00
    tarn limit remove --project "$PROJECT"
    user timeout 60 srun -A "$PROJECT" --gpus=t4:2 -t 2:00:00 true
}

# It changes the site, so it comes last.
# bats test_tags=slow
@test "a job keeps the rate of its start, and waiting jobs outlast a change of weights" {
    tarn project budget "$PROJECT" 100 --from "$(date -d "25 days ago" +%F)"
    past_job h100 1 "4 days ago" 1
    first=$(occupy -A "$PROJECT" --gpus=h100:1 -t 60 --hold)
    change_site 's/, weight: 4, price: 2.50 EUR//; s/, weight: 0.5//'
    past_job h100 1 "5 days ago" 1
    equal "$(total gpu_hours) $(total weighted_gpu_hours) $(total cost)" "2 8 5"
    tick head
    user scontrol release "$first"
    await_state "$first" RUNNING 60
    refused "could take 96.00 GPU hours, and" -A "$PROJECT" --gpus=h100:4 -t 1-0
    user timeout 60 srun -A "$PROJECT" --gpus=h100:2 -t 1-0 true
    change_site 's/type: h100, count: 4/&, weight: 2/'
    refused "could take 96.00 GPU hours at a weight of 2" -A "$PROJECT" --gpus=h100:2 -t 1-0
}
