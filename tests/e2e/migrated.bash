# shellcheck shell=bash
# What a cluster must still have after it was filled by tests/formats/slurm-22.05/fill and came to the carried Slurm.
# shellcheck disable=SC2016 # the machines expand their own variables

queued() { as root squeue -h -n "$1" -o "$2" | sort | xargs; }
is_recorded() { [ "$(as root sacct -nXP -j "$1" -o state)" = COMPLETED ]; }

queue_is_kept() {
    equal "$(queued held '%i %u %r %l %m')" "4 demo1 JobHeldUser 5:00 300M"
    equal "$(queued after '%i %E')" "5 afterok:4(unfulfilled)"
    equal "$(queued array '%i %r')" "6_[1,5,7,9%2] JobHeldUser"
    equal "$(queued gather '%i %E')" "7 afterany:6_*(unfulfilled)"
    equal "$(queued later '%i %S %k')" "8 2034-01-01T00:00:00 a comment"
    equal "$(queued booked '%i %v')" "9 course"
    equal "$(queued parts %i)" "10+0 10+1"
    equal "$(queued frozen '%i %u %a %r %b')" "12 demo2 speech JobHeldAdmin gres/gpu:l40s:1"
    equal "$(queued ready %i)" 14
}

history_is_kept() {
    equal "$(as root sacct -anXP -j 1,2,3 -o jobid,user,account,state | xargs)" \
        "1|demo1|vision|COMPLETED 2|demo1|vision|FAILED 3|demo2|speech|COMPLETED"
    # slurmdbd deletes steps after six months, which the stored states will come to be.
    if (($(as root env SLURM_TIME_FORMAT=%s sacct -nXP -j 2 -o end) > $(date -d '-5 months' +%s))); then
        equal "$(as root sacct -nP -j 2.0,2.1 -o jobid,state | grep '^2\.' | xargs)" "2.0|COMPLETED 2.1|FAILED"
    fi
    contains "$(as root sacct -nXP -j 3 -o alloctres)" gres/gpu:l40s=2
    contains "$(as root sacct -nXP -j 2 -o jobname)" mesuré
    equal "$(as root sacctmgr -nP list associations user=demo2 format=account,lineage | sort | xargs)" \
        "speech|/speech/0-demo2/ vision|/vision/0-demo2/"
    tarn usage --json | jq -e '.budgets[] | select(.project == "speech") | .gpu_hours == 500 and .used > 0'
    equal "$(tarn report --from 2026-01-01 --until "$(date -d "$(as root sacct -nXP -j 3 -o end)" +%F)" --project speech --json |
        jq '.totals | .gpu_hours > 0 and .wait_median_seconds >= 0')" true
}

state_is_kept() {
    contains "$(as root scontrol show config)" "= 24.11."
    queue_is_kept
    history_is_kept
    equal "$(tarn user list --json | jq -r '.[].user' | sort | xargs)" "demo1 demo2"
    contains "$(tarn maintenance list)" 2036
    contains "$(as root scontrol -o show reservation course)" "StartTime=2035-03-01T09:00:00"
    equal "$(as root sinfo -hR -n box -o %E)" "a loud fan"
}

# The waiting jobs run as they were submitted, in their order, and the history goes on.
kept_jobs_run() {
    user sh -c 'mkdir -p "a dir"; touch go'
    tarn node resume box
    user scontrol release 4,6
    eventually 90 user test -s after.out -a -s gather.out -a -s ready.out
    equal "$(user cat 'a dir/held.out')" "teal two words /home/demo1/a dir 0"
    equal "$(user sh -c 'cat array-*.out' | xargs)" "task 1 task 5 task 7 task 9"
    eventually 30 is_recorded 4
    (($(submit --hold --wrap true) > 14))
}
