#!/usr/bin/env bats
# Submitting jobs again, replies that get lost, and the states that are shown for jobs and apps.
# shellcheck disable=SC2016 # the jobs expand their own variables
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    # With a second type of GPU and a second project, the form that starts an app has all its controls.
    sed 's/^projects:/  big: {names: big1, cores: 32, memory: 256 GB, gpus: {type: a100, count: 2}}\n&/' \
        "$ROOT/examples/lab.yaml" >"$BATS_FILE_TMPDIR/site.yaml"
    sed -i 's/gpu\[1-2\]/gpu1/; s/max_gpus_per_project: 7/max_gpus_per_project: 5/' "$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    sign_in demo1
    status_of demo1 GET /jobs >"$BATS_FILE_TMPDIR/first-status"
    tarn project add speech demo1
    user mkdir -p 'odd dir/sub'
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
}
teardown_file() { stop_rehearsal; }
setup() { need_root && cd "$BATS_TEST_TMPDIR" || return; }
teardown() { [ "$(id -u)" != 0 ] || { signal_controller CONT && clear_queue; }; }

CLUSTER=/var/lib/tarn/cluster
RECORDS=/home/demo1/.local/state/tarn-jobs/lab

signal_controller() { as root pkill "-$1" -x slurmctld; }
again() { user tarn resubmit "$1" | grep -oP 'is now job \K\d+'; }
again_by_api() { api demo1 POST /jobs "$(api demo1 GET "/jobs/$1/script" | jq "${2:-.}")" | jq -er .id; }
result_of() { eventually 60 has_ended "$1" && user cat "odd dir/sub/$1.txt"; }
count_named() { user squeue -h -t all -n "$1" | wc -l; }
app_shows() { api_shows demo1 /launches ".launches[] | select(.id == \"$1\") | $2"; }

@test "the first look at the queue after a start is answered" {
    equal "$(cat "$BATS_FILE_TMPDIR/first-status")" 200
}

@test "resubmit repeats the script, options, arguments, directory and environment, by command and by API" {
    user sh -c 'cat >"odd dir/job.sh"' <<'END'
#!/bin/bash
printf '%q\n' "$@" "$SLURM_JOB_NAME" "$SLURM_MEM_PER_NODE" "$PWD" "$SLURM_SUBMIT_DIR" "$SECRET" "$(umask)" "$(ulimit -s)"
END
    first=$(user bash -c 'cd "odd dir"; umask 027; ulimit -Ss 4000
        SECRET=$(printf "hush\nx=\377") sbatch --parsable -J "resnet run 2" --mem 300M -D sub -o %j.txt \
            job.sh --prompt "a red cat" "" "it'\''s" "$(printf "two\nlines \377")"')
    expected=$(result_of "$first")
    contains "$expected" $'a\\ red\\ cat\n\'\'\n'
    contains "$expected" $'resnet\\ run\\ 2\n300\n/home/demo1/odd\\ dir/sub\n/home/demo1/odd\\ dir\n$\'hush\\nx=\\377\'\n0027\n4000'
    user sh -c 'echo "echo changed" >>"odd dir/job.sh"'
    run -0 user tarn resubmit "$first"
    contains "$output" "job.sh has changed since"
    second=$(grep -oP 'is now job \K\d+' <<<"$output")
    third=$(again_by_api "$second")
    edited=$(again_by_api "$first" '.options += " --mem=400M"')
    equal "$(result_of "$second")" "$expected"
    equal "$(result_of "$third")" "$expected"
    equal "$(result_of "$edited")" "${expected/300/400}"

    equal "$(user stat -c %a $RECORDS "$RECORDS/$first" "$RECORDS/$third" | xargs)" "700 600 600"
    [[ $(as demo2 scontrol show job) != *@(hush|red%20cat)* ]]
    run -1 as demo2 tarn resubmit "$first"
    contains "$output" "you have no job $first"
}

@test "resubmit keeps the options after --wrap, runs one task alone, and says what it cannot repeat" {
    wrapped=$(submit -H --wrap 'echo "a  b" $SLURM_JOB_NAME $SLURM_CPUS_PER_TASK' -c 3 -o 'odd dir/sub/%j.txt')
    array=$(submit --array=1-3 -d "afterany:$wrapped" -o /dev/null --wrap true)
    user scontrol release "$wrapped"
    eventually 60 has_ended "$wrapped"
    equal "$(result_of "$(again_by_api "$wrapped")")" "a  b wrap 3"
    equal "$(result_of "$(again_by_api "$wrapped" '.script += "echo more"')")" $'a  b wrap 3\nmore'
    eventually 60 has_ended "$array"
    run -0 user tarn resubmit "${array}_3"
    contains "$output" "array of one"
    contains "$output" "does not wait for afterany:$wrapped again"
    task=$(grep -oP 'is now job \K\d+' <<<"$output")
    equal "$(user squeue -hr -t all -j "$task" -o %i)" "${task}_3"
    task=$(again_by_api "${array}_1")
    equal "$(user squeue -hr -t all -j "$task" -o %i)" "${task}_1"

    user rm "$RECORDS/$wrapped"
    run -1 user tarn resubmit "$wrapped"
    contains "$output" "are not on record"
    api_shows demo1 "/jobs/$wrapped/script" '.options == "" and (.warnings[0] | contains("-c 3"))'
    run ! api demo1 POST /jobs "$(api demo1 GET "/jobs/$wrapped/script")"
    contains "$output" "would be another job"
    moved=$(user sh -c 'mkdir gone; cd gone; sbatch --parsable -H --wrap true; rmdir ../gone')
    run -1 user tarn resubmit "$moved"
    contains "$output" "cannot enter /home/demo1/gone"
}

@test "old records are pruned, and so are those beyond the latest 5,000" {
    as demo2 bash -ec 'records=.local/state/tarn-jobs/lab; mkdir -p $records; cd $records
        seq 100000 105009 | xargs touch; touch -d "91 days ago" 200000; touch -d "8 days ago" receipt-old; touch receipt-new
        for _ in {1..3000}; do [ -e 200000 ] || break; printf 300000 | $0/run/etc/tarn-filter $0/.. record 0 >/dev/null; done
        test ! -e 200000 -a ! -e receipt-old -a ! -e 100009 -a -e 100011 -a -e receipt-new' $CLUSTER
}

@test "a submission is made once for its key, and is reported also with --quiet or --wait" {
    body='{"script": "#!/bin/sh\n", "options": "-H -J keyed", "key": "k1"}'
    id=$(api demo1 POST /jobs "$body" | jq -er .id)
    equal "$(api demo1 POST /jobs "$body" | jq -r .id)" "$id"
    equal "$(count_named keyed)" 1
    for options in --quiet --wait --wait; do
        id=$(api demo1 POST /jobs "{\"script\": \"#!/bin/sh\\n\", \"options\": \"-H -J keyed $options\"}" | jq -er .id)
        equal "$(field "$id" name)" keyed
    done
    equal "$(count_named keyed)" 4
}

@test "an upload's last piece, a whole upload and a saved text can each be sent twice" {
    for _ in 1 2; do
        api demo1 PATCH '/uploads?path=up&key=k&size=6&offset=0' abc
        for _ in 1 2; do api demo1 PATCH '/uploads?path=up&key=k&size=6&offset=3' def | jq -e .complete; done
        api_shows demo1 '/uploads?path=up&key=k' '.complete and .offset == 6'
    done
    api_shows demo1 '/uploads?path=up&key=other' '.exists and .offset == 0 and (.complete | not)'
    equal "$(status_of demo1 PATCH '/uploads?path=up&key=k&size=6&offset=3' xyz)" 409
    equal "$(status_of demo1 PATCH '/uploads?path=up&key=k&size=6&offset=0' uvwdef)" 409
    version=$(api demo1 GET '/files/text?path=up' | jq -r .version)
    for _ in 1 2; do api demo1 PUT "/files/content?path=up&version=$version" saved; done
    equal "$(user cat up)" saved
}

@test "a running job's log and resources are its own, and the history has jobs that never could start" {
    id=$(submit --exclusive -o 'log %x-%j.txt' -e err.txt -J live --wrap 'echo out; echo err >&2; sleep 600')
    array=$(submit --array=4-5 --wrap 'echo task $SLURM_ARRAY_TASK_ID; sleep 600')
    held=$(submit -H --wrap true)
    many=$(submit -H --array="$(seq -s, 1 3 100),200-215" --wrap true)
    user scancel "$held" "$many"
    eventually 30 api_shows demo1 "/jobs/$id/log" '.text == "out\n"'
    api_shows demo1 "/jobs/$id/log?stream=error" '.text == "err\n"'
    contains "$(user jobinfo "$id")" "/home/demo1/log live-$id.txt"
    for task in 4 5; do eventually 30 api_shows demo1 "/jobs/${array}_$task/log" ".text == \"task $task\n\""; done
    eventually 30 api_shows demo1 /history "(.jobs[] | select(.id == \"$id\") | .cores) == 32"
    eventually 30 api_shows demo1 /history ".jobs[] | select(.id == \"$held\") | .state == \"CANCELLED\" and .start == 0"
    eventually 30 api_shows demo1 /history ".jobs[] | select(.number == $many) | .tasks == 50"
    contains "$(user tarn why "$many")" "50 tasks CANCELLED (1,4,7,"
    api_shows demo1 "/jobs/$many" '.state == "CANCELLED" and .tasks == {CANCELLED: 50}'
    api_shows demo1 "/jobs/${many}_7" '.state == "CANCELLED"'
}

@test "an array's failed tasks are submitted again alone, and the lists can be searched and sorted" {
    array=$(submit -J 'Größe' -o /dev/null --array=1-7%3 --wrap 'case $SLURM_ARRAY_TASK_ID in 1|2|3|6) exit 1;; esac')
    eventually 90 api_shows demo1 "/history?arrays=1&search=gr%C3%B6sse" '.jobs | map(.states) == [{FAILED: 4, COMPLETED: 3}]'
    api_shows demo1 "/history?arrays=1&search=${array}_3" "[.jobs[].id] == [\"$array\"]"
    task=$(user tarn resubmit --failed "$array" | grep -oP 'is now job \K\d+')
    contains "$(api demo1 GET "/jobs/$task/script" | jq -r .options)" "--array=1-3,6%3"
    api_shows demo1 "/history?id=$array&state=completed,timeout&sort=-id" "[.jobs[].id] == [\"${array}_7\", \"${array}_5\", \"${array}_4\"]"
    run -1 user tarn resubmit --failed "$(submit -H --array=1-2 --wrap true)"
    contains "$output" "none of its tasks has failed"
    run -1 user tarn resubmit --failed "$(submit -H --wrap true)"
    contains "$output" "it is not an array"
    contains "$(api demo1 GET '/jobs?sort=size' || true)" "give 'sort' as id, name"
}

@test "an app's folder is read as a shell would read it, and a wrong one is refused before the job waits" {
    as root sh -c 'cat >place.yaml; tarn app add place.yaml' <<<'{version: 1, title: Place, fields: {at: {label: Folder, folder: true}}, run: "echo $at"}'
    for pair in '~:/home/demo1' '${HOME}/odd dir:/home/demo1/odd dir' 'odd dir/sub/:/home/demo1/odd dir/sub'; do
        id=$(api demo1 POST /launches "{\"app\": \"place\", \"fields\": {\"at\": \"${pair%%:*}\"}}" | jq -er .id)
        eventually 60 user grep -qsxF "${pair#*:}" ".local/state/tarn-apps/lab/$id.log"
        user tarn app stop "$id"
    done
    user test -s ".local/state/tarn-apps/lab/$id.log"
    run -1 user tarn app start place --set at=absent
    contains "$output" "Folder: cannot open"
    as root tarn app remove place
}

# bats test_tags=slow
@test "the pages: an array's states, Resubmit, lost replies, and every control of an app's form" {
    in_chromium job-views.js
}

# bats test_tags=slow
@test "with a paused controller, a submission is found or called unknown, and a retry makes no second job" {
    body='{"script": "#!/bin/sh\n", "options": "-H -J paused"}'
    old=$(submit -H -J repeated --wrap true)
    signal_controller STOP
    api demo1 POST /jobs "$body" >late 3>&- &
    sleep 15
    signal_controller CONT
    wait $!
    equal "$(user squeue -h -n paused -o %i)" "$(jq -r .id late)"
    equal "$(field "$(again "$(jq -r .id late)")" name)" paused

    signal_controller STOP
    run ! api demo1 POST /jobs "${body/paused/unknown}" --max-time 200
    contains "$output" "not known whether the job was submitted"
    equal "$(status_of demo1 GET "/jobs/$old")" 503
    run -1 user tarn why "$old"
    contains "$output" "state of job $old is unknown"
    signal_controller CONT
    id=$(api demo1 POST /jobs "${body/paused/unknown}" | jq -er .id)
    equal "$(user squeue -h -n unknown -o %i)" "$id"
    api demo1 POST /jobs "${body/paused/unknown}"
    equal "$(count_named unknown)" 2
}

# bats test_tags=slow
@test "straight after a crash, why and the portal tell of a lost job, and resubmit it" {
    lost=$(as root bash -ec 'cd $0; sleep 6; sbatch -Q -H -o /dev/null -J saver --wrap true; touch /tmp/mark
        sbatch -Q -H -o /dev/null -J saver --wrap true
        for _ in {1..1000}; do [ ! controller/job_state -nt /tmp/mark ] || break; sleep 0.01; done
        runuser -u demo1 -- bash -lc "cd; sbatch --parsable -H -J \"a b\" --wrap true"; pkill -9 -x slurmctld' $CLUSTER)
    api demo1 GET "/jobs/$lost" >answer 3>&- &
    contains "$(user tarn why "$lost")" "Job $lost (a b) was lost"
    wait $!
    equal "$(jq -r .state answer)" LOST
    id=$(again_by_api "$lost")
    equal "$(field "$id" name)" "a b"
    contains "$(user tarn why "$lost")" "submitted again as job $id"
    as root scancel -n saver
}

# bats test_tags=slow
@test "an app that ran out of time or memory, or lost its node, says so, and a dead one is never ready" {
    as root sh -c 'cat >greedy.yaml; tarn app add greedy.yaml' <<'END'
version: 1
title: Greedy
run: exec /usr/bin/python3 -c 'import time; held = b"x" * (400 << 20); time.sleep(600)'
END
    greedy=$(api demo1 POST /launches '{"app": "greedy", "memory": "100M"}' | jq -er .id)
    short=$(launch demo1 '{"app": "mirror", "time": "1m"}')
    eventually 120 app_shows "$greedy" '.state == "failed" and (.reason | contains("out of memory"))'
    eventually 180 app_shows "$short" '.state == "failed" and .job_state == "TIMEOUT"'
    run -1 user tarn resubmit "$short"
    contains "$output" "ran an app"

    id=$(launch demo1 '{"app": "mirror"}')
    node=$(field "$id" nodelist)
    signal_controller STOP
    app_shows "$id" '.state == "ready"'
    on "$node" pkill -KILL -u demo1
    app_shows "$id" '.state == "unknown" and .phase == "unknown"'
    equal "$(user tarn app list --json | jq -c 'map(.state)[:3]')" '["unknown","failed","failed"]'
    equal "$(status_of demo1 DELETE "/launches/$id" '' --max-time 200)" 503
    signal_controller CONT

    id=$(launch demo1 '{"app": "mirror"}')
    node=$(field "$id" nodelist)
    as root scontrol update "nodename=$node" state=down reason=test
    eventually 60 app_shows "$id" '.state == "failed" and .job_state == "NODE_FAIL"'
    contains "$(user tarn app list)" "Its node failed"
}

# bats test_tags=slow
@test "jobs that only the accounting still knows are explained and repeated" {
    change_site '$a slurm: {MinJobAge: 5}'
    user sh -c 'printf "#!/bin/sh\n#SBATCH --array=1-50\necho \"\$1\" \$SLURM_ARRAY_TASK_ID" >unended.sh'
    array=$(submit -H -o 'odd dir/sub/%A.txt' unended.sh "a b")
    piped=$(submit <<<$'#!/bin/sh\n# \303\251\n')
    eventually 60 user sh -c "sacct --batch-script -j $array | grep -q SBATCH"
    user scancel "$array"
    eventually 180 eval '[ -z "$(user squeue -h -t all)" ]'
    user tarn resubmit --script "${array}_20" | cmp - <(user cat unended.sh)
    user tarn resubmit --script "$piped" | cmp - <(printf '#!/bin/sh\n# \303\251\n\n')
    contains "$(user tarn why "${array}_20")" "ended as CANCELLED, and never ran"
    run -1 user tarn resubmit "${array}_77"
    contains "$output" "you have no job ${array}_77"
    task=$(again "${array}_20")
    user scontrol release "$task"
    eventually 60 eval '[ "$(user cat "odd dir/sub/$task.txt" 2>/dev/null)" = "a b 20" ]'
}
