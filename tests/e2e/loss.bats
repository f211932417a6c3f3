#!/usr/bin/env bats
# A controller that is killed, and a head that is replaced.
# shellcheck disable=SC2016 # the machines expand their own variables
# bats file_tags=slow
load helpers

CLUSTER=/var/lib/tarn/cluster

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {gpu: {names: "gpu[1-2]", cores: 8, memory: 16 GB, gpus: 2}}
backup: {repository: /scratch/vault, password_file: /etc/tarn/vault-key}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    as root sh -c 'umask 077; echo correct horse | tee /etc/tarn/vault-key >/scratch/key-copy'
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

mail_to() { tarn outbox list --json | jq -r --arg to "$1" '.[] | select(.to == $to) | .subject, .body'; }
is_mended() { as root test -s $CLUSTER/run/services/slurmctld/pid -a ! -e $CLUSTER/salvage/case; }
notices() { user tarn resubmit --json | jq -r "${1:-.[].job}"; }

# crash_after EARLIER LAST: demo1 runs both scripts, the second just after Slurm has saved, and the controller dies at once.
crash_after() {
    as root bash -ec 'cd $0; runuser -u demo1 -- bash -lec "cd; sleep 1; $1"
        sbatch -Q -H -o /dev/null -J saver --wrap true; touch /tmp/mark; sbatch -Q -H -o /dev/null -J saver --wrap true
        for _ in {1..1000}; do [ ! controller/job_state -nt /tmp/mark ] || break; sleep 0.01; done
        runuser -u demo1 -- bash -lec "cd; $2"; pkill -9 -x slurmctld
        for _ in {1..500}; do [ ! -e salvage/case ] || exit 0; sleep 0.02; done; exit 1' $CLUSTER "$@"
    eventually 60 is_mended
    as root scancel -n saver
}

@test "after kill -9, each acknowledged job is known or reported, no id returns, and one command resubmits" {
    user sh -c 'mkdir "odd dir"; printf "#!/bin/sh\necho \"\$1 \$COLOUR \$PWD \$SLURM_JOB_NAME \$SLURM_GPUS_ON_NODE\"\n" >"odd dir/job.sh"'
    crash_after 'for _ in {1..90}; do sbatch --parsable -H --wrap true; done >many' \
        'for _ in {1..8}; do sbatch --parsable -H --wrap true; done >>many
        cd odd*; COLOUR=red sbatch --parsable --begin=now+12 -J "a;b" --comment=mine --gres=gpu:1 -o out job.sh "x %y" >../first
        sbatch --parsable -d afterok:$(cat ../first) -o second --wrap "cat out" >../second; rm job.sh'
    first=$(user cat first)
    equal "$( (user squeue -ho %i && notices) | sort -n | grep -Fxf <(user cat many first second) | xargs)" "$(user sort -n many first second | xargs)"
    contains " $(notices | xargs) " " $first "
    (($(submit -H --wrap true) > $(user cat second)))
    contains "$(user tarn why "$first")" "Job $first (a;b) was lost when the controller stopped abruptly"
    contains "$(tarn rehearse exec --user demo1 --on gpu1 -- tarn resubmit --script "$first")" COLOUR
    eventually 30 eval 'mail_to demo1@example.org | grep -q "Job $first (a;b) was lost.*so it can be resubmitted"'
    contains "$(user bash -lic : 2>/dev/null)" "see 'tarn resubmit'"
    run -1 as demo2 tarn resubmit "$first"
    contains "$output" "it is demo1's"
    run -1 as demo2 tarn resubmit --script "$first"
    contains "$output" "it is demo1's"
    user tarn resubmit --all >/dev/null
    equal "$(field "$(notices ".[] | select(.job == \"$first\").again")" comment)" mine
    eventually 60 user test -s 'odd dir/second'
    equal "$(user cat 'odd dir/second')" "x %y red /home/demo1/odd dir a;b 1"
    run -1 user tarn resubmit "$first"
    contains "$output" "submitted again already"
    equal "$(batch 'printenv TARN_SUBMISSION; echo "[$(squeue -hj $SLURM_JOB_ID -o %k)]"')" "[(null)]"
}

@test "a job whose end was forgotten is held, not run again, and one that runs goes on" {
    runner=$(submit --wrap 'echo once; until [ -e go ]; do sleep 0.2; done')
    ender=$(submit -H --wrap 'echo once')
    eventually 30 printed "$runner" once
    crash_after : "scontrol release $ender; until [ \"\$(squeue -ht all -j $ender -o %T)\" = COMPLETED ]; do sleep 0.05; done"
    contains "$(user tarn why "$ender")" "had ended, with status 0, but Slurm forgot"
    equal "$(field "$ender" reason)" JobHeldUser
    [[ $(user tarn why "$ender") != *"None assigned"* ]]
    user touch go
    await_state "$runner" COMPLETED
    equal "$(output_of "$runner") $(output_of "$ender")" "once once"
    tarn doctor
}

@test "a new job that dies with its node's processes starts again, and one beside a killed slurmd goes on" {
    victim=$(submit -w gpu1 --wrap 'srun sh -c "echo run ${SLURM_RESTART_COUNT-0}; sleep 600"')
    bystander=$(submit -w gpu2 --array=4 --wrap 'sleep 600')
    eventually 30 printed "$victim" "run 0"
    await_state "$bystander" RUNNING
    on gpu2 pkill -9 -x slurmd
    on gpu1 sh -c 'kill -9 -1' || true
    eventually 30 on gpu1 tarn up
    eventually 90 eval 'output_of "$victim" | grep -q "run 1"'
    eventually 60 on gpu2 test $CLUSTER/run/rollcall -nt $CLUSTER/run/services/slurmd/pid
    equal "$(user squeue -hj "$bystander" -O State:,RestartCnt:)" RUNNING0
    on gpu1 grep -q "job $victim died here" $CLUSTER/log/monitor/current
    run -1 on gpu2 grep "died here" $CLUSTER/log/monitor/current
}

@test "a job of which only the extern step outlived slurmd starts again, alone of its array" {
    array=$(submit -w gpu1 --array=1-2 --mem=1G -o 'task-%a' --wrap 'echo "run ${SLURM_RESTART_COUNT-0}"; exec sleep 60$SLURM_ARRAY_TASK_ID')
    once=$(submit -w gpu1 --no-requeue --mem=1G --wrap 'exec sleep 603')
    eventually 30 on gpu1 sh -c '[ "$(pgrep -cfx "sleep 60[123]")" = 3 ]'
    # The last task has the array's own number.
    on gpu1 sh -c 'scripts=$(pgrep -d, -fx "sleep 60[23]"); kill -9 $(pgrep -x slurmd) $(ps -o ppid=,pid= -p $scripts)'
    eventually 120 eval '[ "$(user squeue -hj "${array}_2" -O State:,RestartCnt:)" = RUNNING1 ]'
    equal "$(user squeue -hj "${array}_1" -O State:,RestartCnt:)" RUNNING0
    await_state "$once" CANCELLED
}

@test "a job on two nodes goes on when its second slurmd is killed, and starts again when all there is" {
    job=$(submit -N2 --wrap 'srun sh -c "echo run ${SLURM_RESTART_COUNT-0}; sleep 600"')
    eventually 30 printed "$job" $'run 0\nrun 0'
    on gpu2 pkill -9 -x slurmd
    eventually 60 on gpu2 test $CLUSTER/run/rollcall -nt $CLUSTER/run/services/slurmd/pid -a -s $CLUSTER/run/services/slurmd/pid
    equal "$(user squeue -hj "$job" -O State:,RestartCnt:)" RUNNING0
    on gpu2 sh -c 'kill -9 -1' || true
    eventually 30 on gpu2 tarn up
    eventually 90 printed "$job" $'run 1\nrun 1'
}

@test "a reconfigure and a new node cost no daemon of a node its process, and no job its place" {
    pids() { for machine; do on "$machine" tarn status --json | jq -c '[.services[].pid]'; done; }
    running=$(occupy -w gpu1)
    await_state "$running" RUNNING
    before=$(pids head gpu1)
    waiting=$(occupy --hold)
    as root scontrol reconfigure
    eventually 30 as root grep -q "Attempting to reconfigure" $CLUSTER/log/slurmctld/current
    equal "$(user srun -N2 hostname | sort | xargs) $(pids head gpu1)" "gpu1 gpu2 $before"
    before=$(pids gpu1 gpu2)
    sed 's/1-2]/1-3]/' "$BATS_FILE_TMPDIR/site.yaml" >"$BATS_TEST_TMPDIR/more.yaml"
    tarn apply "$BATS_TEST_TMPDIR/more.yaml"
    equal "$(pids gpu1 gpu2) $(field "$running" state) $(field "$waiting" state)" "$before RUNNING PENDING"
    is_mended
}

@test "a node that joins works with one whose daemons ran before the site had it" {
    pids() { on gpu1 tarn status --json | jq -c '[.services[].pid]'; }
    tarn node remove gpu2
    eventually 30 eval '! on gpu2 test -e $CLUSTER'
    sed 's/gpu.1-2./gpu1/' "$BATS_FILE_TMPDIR/site.yaml" >"$BATS_TEST_TMPDIR/less.yaml"
    tarn apply "$BATS_TEST_TMPDIR/less.yaml"
    on gpu1 sh -c 'tarn down; tarn up'
    before=$(pids)
    tarn apply "$BATS_FILE_TMPDIR/site.yaml"
    paste_on gpu2 "$(tarn node invite 2>/dev/null)"
    await_node gpu2 idle 60
    # With a tree of width 1, gpu1's slurmd passes the launch on to gpu2.
    equal "$(user timeout 60 srun -N2 --treewidth=1 hostname | sort | xargs) $(pids)" "gpu1 gpu2 $before"
}

@test "a node whose old count of a resource reached a new controller takes jobs again, and keeps its own" {
    reports() {
        on gpu1 sh -ec 'cd $0/run; sed -Ei "s/(Name=tmp Count=|tmp:)[0-9]+M/\\1$1/" etc/gres.conf etc/slurm.conf
            kill -HUP "$(cat services/slurmd/pid)"' $CLUSTER "$1"
    }
    says() { [[ $(as root sinfo -hn gpu1 -o %E) == *"$1"* ]]; }
    job=$(occupy -w gpu1 --tmp=1M)
    await_state "$job" RUNNING
    size=$(on gpu1 grep -oPm1 'Name=tmp Count=\K\d+M' $CLUSTER/run/etc/gres.conf)
    reports 5M
    eventually 10 says "lower than configured"
    as root sh -c 'kill "$(cat $0/run/services/slurmctld/pid)"' $CLUSTER
    eventually 60 eval 'as root scontrol show node gpu1 | grep -q "SlurmdStartTime=2"'
    as root $CLUSTER/run/lib/tarn/sbin/s6-svc -d $CLUSTER/run/services/monitor
    reports "$size"
    eventually 30 says "count changed and jobs are using them"
    tarn apply "$BATS_FILE_TMPDIR/site.yaml"
    equal "$(user timeout 60 srun -w gpu1 --tmp=10M hostname) $(field "$job" state)" "gpu1 RUNNING"
}

@test "the monitor clears what a skipped Epilog left, and nothing of a job that runs" {
    ended=$(submit -w gpu1 --wrap true)
    await_state "$ended" COMPLETED
    running=$(submit -w gpu1 --wrap 'touch $SLURM_TMPDIR/mine; touch -d "-1 hour" $SLURM_TMPDIR; echo ready; sleep 600')
    eventually 30 printed "$running" ready
    elsewhere=$(occupy -w gpu2)
    await_state "$elsewhere" RUNNING
    on gpu1 sh -ec "cd /var/tmp/tarn; mkdir -p $ended/work $elsewhere/work; touch -d '-1 hour' $ended $elsewhere"
    tick gpu1
    equal "$(on gpu1 sh -c 'cd /var/tmp/tarn; echo [0-9]*/*')" "$(printf '%s\n' "$running/mine" "$elsewhere/work" | sort | xargs)"
    on gpu1 rm -r "/var/tmp/tarn/$elsewhere"
}

@test "a lost database is named by doctor and by up, and comes back from the last backup" {
    job=$(submit --wrap true)
    await_state "$job" COMPLETED
    eventually 30 eval 'user sacct -nXj $job -o state | grep -q COMPLETED'
    contains "$(tarn head backup)" "Sent that to the site's repository"
    run -1 user tarn head backup
    contains "$output" "needs root"
    run ! user ls /var/lib/tarn/backups
    contains "$output" "Permission denied"
    add_user late
    as late sh -c 'echo mine >notes'
    as root rm -r $CLUSTER/database $CLUSTER/store/store.db
    run -1 tarn doctor
    contains "$output" "tarn head restore --history"
    contains "$output" "tarn head restore --people"
    run -1 as root tarn up
    contains "$output" "store.db is gone"
    as root tarn head restore --history --people
    contains "$(user sacct -nXj "$job" -o state)" COMPLETED
    equal "$(batch 'echo fine')" fine
    add_user later
    add_user late
    equal "$(as late cat notes)" mine
    run ! as later cat /home/late/notes
    contains "$output" "Permission denied"
    tarn doctor
}

@test "a backup has the job that was acknowledged just before it" {
    as root sh -ec 'for name in first last-before-backup; do
            runuser -u demo1 -- bash -lc "cd; sbatch -QH -J $name --wrap true"; sleep 0.5; done
        tarn head backup
        tar -xOf /var/lib/tarn/backups/latest.tar.gz --wildcards "*/job_state" | grep -qa last-before-backup'
    user scancel --me --state=PENDING
}

@test "what is no backup, or comes at the wrong time, is refused and changes nothing" {
    tarn head backup
    as root sh -c 'head -c 20000 /var/lib/tarn/backups/latest.tar.gz >/tmp/cut.tar.gz; tar -cf /tmp/other.tar -C /etc passwd'
    while IFS='|' read -r arguments said; do
        # shellcheck disable=SC2086 # several words
        run -1 as root tarn head restore $arguments </dev/null
        contains "$output" "$said"
    done <<'END'
|first run 'tarn down'
--people /tmp/absent|cannot read /tmp/absent
--people /tmp/cut.tar.gz|is damaged
--history /tmp/other.tar|is no backup of a head
--history --repository /scratch/vault --password-file /etc/hostname|wrong password
END
    run -1 user tarn head restore
    contains "$output" "only root can restore a head"
    equal "$(as root ls /var/lib/tarn | grep -v '^replaced-\|^host-key' | xargs)" "backups cluster"
    tarn doctor
}

@test "a head that is lost with its disk comes back from the repository, and tells what went with it" {
    batch true
    stayer=$(submit -N2 --no-requeue --wrap 'srun sh -c "echo began; until [ -e finish ]; do sleep 0.2; done"; srun echo again')
    waiter=$(submit -H --wrap true) ender=$(submit -H --wrap 'echo once')
    eventually 30 printed "$stayer" began
    request=$(user tarn request new help 'More coffee' --json | jq .id)
    eventually 10 as root sh -c "find $CLUSTER/controller/job_state -newer $CLUSTER/controller/hash.*/job.$ender | grep ."
    tarn head backup
    tarn key rotate
    user scontrol release "$ender"
    ran=$(submit --wrap true) runs=$(occupy) waited=$(submit -H --wrap true)
    await_state "$ender" COMPLETED
    await_state "$ran" COMPLETED
    await_state "$runs" RUNNING
    as root sh -c 'kill -9 -1; sleep 0.2; rm -rf /var/lib/tarn/[bcr]* /etc/tarn /run/userdb /run/slurm'

    as root tarn head restore --repository /scratch/vault --password-file /scratch/key-copy
    equal "$(as root stat -c %a /etc/tarn/vault-key /etc/tarn/site.yaml | xargs)" "600 644"
    equal "$(field "$stayer" state) $(field "$waiter" state) $(field "$ender" reason)" "RUNNING PENDING JobHeldUser"
    contains "$(user tarn why "$ender")" "had ended"
    contains "$(user tarn why "$ran")" "It had already ended"
    contains "$(user tarn why "$runs")" "It had started"
    contains "$(user tarn why "$waited")" "was lost when the head was restored"
    contains "$(mail_to demo2@example.org)" "The cluster was restored"
    contains "$(user tarn request show "$request")" "More coffee"
    contains "$(user sacct -nX -S now-1hours -o state)" COMPLETED
    (($(submit -H --wrap true) > waited))
    user touch finish
    await_state "$stayer" COMPLETED 90
    equal "$(output_of "$stayer" | grep -v ^s | xargs) $(output_of "$ender")" "began began again again once"
    equal "$(tarn rehearse exec --user demo1 --on outside -- ssh head id -un)" demo1
    eventually 60 tarn doctor
}

@test "the monitor backs up, old backups go, and an upgrade can be taken back" {
    as root bash -c 'cd /var/lib/tarn/backups; rm -f head-*; touch head-2020010{1..5}-{01,02,03,04}0000.tar.gz
        sed -Ei "s/(\"(since|tried|begun)\": ?)[0-9]+/\11/g" ../cluster/storage/head.json'
    tick head
    eventually 60 as root test ! -e /var/lib/tarn/backups/head-20200101-040000.tar.gz
    equal "$(as root sh -c 'cd /var/lib/tarn/backups; echo head-2020*' | sed 's/head-2020\|0000.tar.gz//g')" "0102-04 0103-04 0104-04 0105-03 0105-04"
    held=$(submit -H --wrap true)
    tarn upgrade
    user scancel "$held"
    as root sh -ec 'tarn down; tarn head restore /var/lib/tarn/backups/2*'
    equal "$(field "$held" state)" PENDING
    equal "$(batch 'echo fine')" fine
    tarn backup test
    eventually 60 tarn doctor
}
