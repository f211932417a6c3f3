#!/usr/bin/env bats
# A site's own scripts, around jobs and as health checks. The tests run in order, on one rehearsal.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

CLUSTER=/var/lib/tarn/cluster

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    umask 022
    mkdir hooks
    cat >site.yaml <<'END'
version: 1
name: lab
head: {name: n1}
nodes:
  n1: {cores: 2, memory: 4 GB}
  far: {names: n2, cores: 2, memory: 4 GB}
hooks:
  before_job: {script: hooks/before.sh, timeout: 3s}
  after_job: {script: hooks/after.sh, nodes: far, on_failure: drain}
  health: {script: hooks/check.sh, nodes: far}
END
    cat >hooks/before.sh <<'END'
#!/bin/sh
case ${SLURM_JOB_COMMENT-} in
refuse) echo "secret trace" >&2; echo "You have no licence"; exit 3 ;;
hang) setsid sleep 7301 & sleep 7301 ;;
esac
echo "first edition for $SLURM_JOB_USER as $(id -un)"
END
    printf '\xef\xbb\xbf#!/bin/sh\r\necho "ended with $SLURM_JOB_EXIT_CODE2"\r\n[ ! -e /run/dirty ]\r\n' >hooks/after.sh
    printf '#!/bin/sh\n[ ! -e /run/slow ] || sleep 25\n! cat /run/fault 2>/dev/null\n' >hooks/check.sh
    start_rehearsal site.yaml
}
teardown_file() { stop_rehearsal; }
setup() {
    need_root
    cd "$BATS_FILE_TMPDIR" || return
}
teardown() { clear_queue; }

log_of() { tarn logs --on "$1" hooks; }
has_logged() { [[ $(log_of "$1") == *"$2"* ]]; }
why_says() { [[ $(user tarn why "$1" | tr -s ' \n' ' ') == *"$2"* ]]; }
is_held() { field_is "$1" state PENDING && [[ $(field "$1" reason) == *held* ]]; }

# Makes n2's check due, as time would, and lets the monitor start it.
check_now() {
    on n2 sh -c "sed -i 's/\"time\": [0-9]*/\"time\": 1/' $CLUSTER/hook-results/health-*/result.json || true"
    tick n2
}

@test "hooks run as root on the nodes that they name, and their output is in the log" {
    job=$(submit -N2 --wrap 'srun true; exit 7')
    eventually 30 has_logged n2 "after_job after.sh job $job> ended with 7:0"
    contains "$(log_of n1)" "before_job before.sh job $job> first edition for demo1 as root"
    contains "$(log_of n2)" "before_job before.sh job $job: passed"
    [[ $(log_of n1) != *after_job* ]]
    run ! user ls $CLUSTER/hooks
    contains "$output" "Permission denied"
}

@test "a job that a hook refuses is held and told why, and no node is drained" {
    job=$(submit -N2 --comment=refuse --wrap 'touch ran')
    eventually 30 is_held "$job"
    eventually 20 why_says "$job" "the hook before.sh exited with status 3: You have no licence."
    [[ $(user tarn why "$job") != *secret* ]]
    contains "$(log_of n1)" "job $job> secret trace"
    run ! user srun -w n2 --comment=refuse touch ran
    contains "$output" "You have no licence"
    run -1 user test -e ran
    await_node n1 idle
    await_node n2 idle
}

@test "a failed check drains its node with its first line, until it passes" {
    on n2 sh -c 'printf "the fan is slow\nand loud\n" >/run/fault'
    check_now
    await_node n2 drained
    equal "$(node_field n2 reason)" "tarn: the check check.sh exited with status 1: the fan is slow"
    on n2 rm /run/fault
    check_now
    await_node n2 idle
}

# bats test_tags=slow
@test "a slow check does not hold the machine's lock" {
    on n2 touch /run/slow
    check_now
    eventually 10 on n2 pgrep -fx 'sleep 25'
    on n2 flock -w 10 $CLUSTER pgrep -fx 'sleep 25'
    on n2 rm /run/slow
}

# bats test_tags=slow
@test "a hook that overruns is killed with its children, and stops only its own task of an array" {
    job=$(submit -w n1 --hold --array=1-2 --wrap 'echo ran')
    user scontrol update "JobId=${job}_2" Comment=hang
    user scontrol release "$job"
    eventually 40 is_held "${job}_2"
    run -1 on n1 pgrep -fx 'sleep 7301'
    eventually 20 why_says "${job}_2" "did not finish within 3s"
    await_state "${job}_1" COMPLETED
    user scontrol update "JobId=${job}_2" Comment=fixed
    user scontrol release "${job}_2"
    await_state "${job}_2" COMPLETED 60
    equal "$(output_of "${job}_2")" ran
    eventually 20 why_says "${job}_2" "ended as COMPLETED"
    equal "$(user tarn why --json "${job}_2" | jq '[.findings[] | select(.kind == "hook")] | length')" 0
}

# bats test_tags=slow
@test "a job that cannot be requeued is cancelled, and none runs even if the controller is not told" {
    job=$(submit -w n1 --no-requeue --comment=refuse --wrap 'touch ran')
    await_state "$job" CANCELLED
    eventually 20 why_says "$job" "You have no licence"
    on n2 mount --bind /bin/false /usr/local/lib/tarn/bin/squeue
    job=$(submit -w n2 --comment=refuse --wrap 'touch ran')
    await_state "$job" FAILED
    on n2 umount /usr/local/lib/tarn/bin/squeue
    contains "$(output_of "$job")" "this job was not started. On n2, the hook before.sh exited with status 3"
    run -1 user test -e ran
}

# bats test_tags=slow
@test "a hook that drains keeps its node out until the administrator resumes it" {
    on n2 touch /run/dirty
    user srun -w n2 true
    await_node n2 drained
    contains "$(node_field n2 reason)" "the hook after.sh exited with status 1"
    on n2 rm /run/dirty
    tick n2
    node_is n2 drained
    tarn node resume n2
    await_node n2 idle
}

@test "an edit of a script alone is a change, and a script that others can write is refused" {
    contains "$(tarn apply --dry-run)" "No setting changes."
    sed -i s/first/second/ hooks/before.sh
    chmod o+w hooks/before.sh
    run -1 tarn apply
    contains "$output" "everyone can write to $(realpath hooks/before.sh)"
    chmod o-w hooks/before.sh
    contains "$(tarn apply --dry-run)" "hooks.before_job: the script hooks/before.sh has changed"
}

# bats test_tags=slow
@test "an edit reaches a node that was off, and a rollback brings the old script back" {
    sed -i s/first/second/ hooks/before.sh
    on n2 tarn down
    contains "$(tarn apply)" "n2 did not answer"
    on n2 tarn up
    await_node n2 idle 60
    job=$(submit -w n2 --wrap true)
    eventually 30 has_logged n2 "job $job> second edition"
    tarn apply --rollback
    job=$(submit -w n2 --wrap true)
    eventually 30 has_logged n2 "job $job> first edition"
}

# bats test_tags=slow
@test "a head that is restored has its scripts" {
    as root tarn apply
    tarn head backup
    as root sh -ec 'tarn down; rm -r /var/lib/tarn/cluster /etc/tarn; tarn head restore /var/lib/tarn/backups/latest.tar.gz'
    contains "$(as root tarn apply --dry-run)" "No setting changes."
    job=$(submit -w n1 --wrap true)
    eventually 90 has_logged n1 "job $job> second edition"
}

# bats test_tags=slow
@test "without hooks a job starts no helper, and a site may set TaskProlog and TaskEpilog" {
    as root sh -ec 'printf "#!/bin/sh\necho export FROM_SITE=yes\n" >/home/task-prolog
        printf "#!/bin/sh\ntouch /home/demo1/task-ended\n" >/home/task-epilog; chmod 755 /home/task-*'
    sed -i '/^hooks:/,$d' site.yaml
    echo 'slurm: {TaskProlog: /home/task-prolog, TaskEpilog: /home/task-epilog}' >>site.yaml
    tarn apply
    on n2 mount --bind /bin/false $CLUSTER/run/etc/tarn-hook-helper
    equal "$(user srun -w n2 sh -c 'echo $FROM_SITE; test -d $SLURM_TMPDIR')" yes
    eventually 10 user test -e task-ended
}
