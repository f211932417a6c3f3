#!/usr/bin/env bats
# Changing and upgrading a cluster. One job on two nodes runs through it all.
# shellcheck disable=SC2016 # the machines expand their own variables
# bats file_tags=slow
load helpers

SITE=$BATS_FILE_TMPDIR/site.yaml

setup_file() {
    cat >"$SITE" <<'EOT'
version: 1
name: lab
nodes:
  gpu: {names: "gpu[1-2]", cores: 8, memory: 16 GB, gpus: 2}
scheduling:
  partitions:
    main: {default: true, max_time: 2d}
    extra: {max_time: 1d}
EOT
    start_rehearsal "$SITE"
    [ "$(id -u)" = 0 ] || return 0
    STAYER=$(submit -N2 --gres=gpu:1 --time=1-0 --no-requeue --wrap 'srun bash -c "echo kept >\$SLURM_TMPDIR/f; echo too >/tmp/f"
        echo started; srun bash -c "until [ -e go ]; do sleep 0.5; done"; srun bash -c "cat \$SLURM_TMPDIR/f /tmp/f"')
    export STAYER
    eventually 30 printed "$STAYER" started
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { [ "$(id -u)" != 0 ] || has_ended "$STAYER" || equal "$(field "$STAYER" state)" RUNNING; }

# Prints the path of a copy of the site file, changed by the sed script $1.
edited() { sed "$1" "$SITE" >"$BATS_TEST_TMPDIR/new.yaml" && echo "$BATS_TEST_TMPDIR/new.yaml"; }
pids() { on "$1" tarn status --json | jq -c '[.services[].pid]'; }
in_force() { diff "$SITE" <(on "$1" cat /var/lib/tarn/cluster/site.yaml); }

@test "a dry run shows the changes and the jobs that they touch, and changes nothing" {
    waiting=$(submit --hold --time=1-12 --wrap true)
    before=$(pids head)
    run -0 tarn apply --dry-run "$(edited 's/2d/12h/; s/1-2]/1-3]/; $a\    third: {}')"
    contains "$output" "scheduling.partitions.main.max_time: from 2d to 12h"
    contains "$output" "gains the node gpu3"
    contains "$output" "gains the partition third"
    contains "$output" "$STAYER (demo1, running): it runs on, past the new limit of 12h"
    contains "$output" "$waiting (demo1, waiting): it can no longer start, and its owner is told: its time is over the limit of 12h"
    user scancel "$waiting"
    contains "$(tarn apply "$(edited '1i# only a remark')" --dry-run)" "No setting changes"
    run -1 tarn apply --rollback
    contains "$output" "none to roll back"
    equal "$(pids head)" "$before"
    in_force head
}

@test "a change that would lose a job, drop a member, outrun the hardware or hide files is refused" {
    waiting=$(submit --hold -p extra --wrap true)
    run -1 tarn apply --json "$(edited /extra/d)"
    equal "$(sed '/^tarn:/d' <<<"$output" | jq -c '[.applied, .jobs[0].id, .jobs[0].lost]')" "[false,\"$waiting\",true]"
    user scancel "$waiting"
    run -1 tarn apply "$(edited 's/"gpu.1-2."/gpu1/')"
    contains "$output" "tarn node remove gpu2"
    run -1 tarn apply "$(edited 's/gpus: 2/gpus: 3/')"
    contains "$output" "gpu2 would take no jobs: only 2 of the 3 GPUs"
    contains "$output" "the GPUs of its node gpu1 change once that is idle"
    on gpu1 install -D /dev/null /data/precious
    run -1 tarn apply "$(edited '$astorage: {data: }')"
    contains "$output" "gpu1 would take no jobs: /data holds files"
    run -1 tarn apply "$(edited 's/name: lab/name: other/')"
    contains "$output" "the cluster 'lab', not 'other'"
    run -1 tarn apply "$(edited '$ahead: {name: boss}')"
    contains "$output" "head.name: the head is this machine, head,"
    run -1 tarn apply "$(edited 's/2d/2 moons/')"
    contains "$output" "new.yaml:7:"
    in_force head
}

@test "apply reaches every machine, and --rollback takes it back" {
    tarn apply "$(edited 's/1-2]/1-3]/; s/^scheduling:/&\n  max_gpus_per_user: 3/; $a\    third: {}\nstorage: {depot: }\nslurm: {KillWait: 41}')"
    contains "$(on gpu2 grep -i killwait /run/slurm/conf/slurm.conf)" 41
    equal "$(user srun -p third -w gpu2 findmnt -no target /depot) $(node_field gpu3 state)" "/depot not live"
    refused "limit" -N2 --gres=gpu:2
    contains "$(tarn apply --rollback)" "$STAYER (demo1, running): it fails if it uses /depot"
    in_force gpu2
    run -1 on gpu2 findmnt /depot
    refused "partition" -p third
    user sbatch --test-only -N2 --gres=gpu:2 --wrap true
}

@test "the default project does not go while it has members" {
    run -1 tarn apply "$(edited '$aprojects: [vision, speech]')"
    contains "$output" "the project general is missing from the site file, and has members: demo1, demo2"
    contains "$output" "$STAYER (demo1, running): its project general would be gone"
    in_force head
}

@test "--rollback after a killed apply goes back to the site before that apply" {
    tarn apply "$(edited '$aslurm: {KillWait: 42}')"
    cp "$BATS_TEST_TMPDIR/new.yaml" "$BATS_TEST_TMPDIR/before.yaml"
    as root tee /tmp/new.yaml <"$(edited '$aslurm: {KillWait: 43}')" >/dev/null
    # The head saves the site before the other machines follow, so the kill falls between the two.
    as root timeout $((60 * PATIENCE)) bash -c 'tarn apply /tmp/new.yaml &
        until grep -q 43 /var/lib/tarn/cluster/site.yaml; do sleep 0.01; done; kill -9 $!'
    run -1 as root test -e /var/lib/tarn/cluster/run/settled
    contains "$(tarn apply --rollback)" "slurm.KillWait: from 43 to 42"
    SITE=$BATS_TEST_TMPDIR/before.yaml in_force gpu2
    tarn apply "$SITE"
}

@test "without a file, apply reads the one that was edited; with no change it restarts nothing" {
    before="$(pids head) $(pids gpu1)"
    as root tarn apply
    equal "$(pids head) $(pids gpu1)" "$before"
    as root sed -i 's/1d/6h/' /etc/tarn/site.yaml
    contains "$(as root tarn apply)" "from 1d to 6h"
    refused "at most 6h" -p extra --time=7:00:00
    run -1 user tarn apply
    contains "$output" "needs root"
    tarn apply "$SITE"
    sed -i 's/1d/5h/' "$SITE"
    contains "$(tarn apply --dry-run)" "from 1d to 5h"
    sed -i 's/5h/1d/' "$SITE"
}

@test "a change with which the controller does not start is rolled back" {
    run -1 tarn apply "$(edited '$aslurm: {KillWait: soon}')"
    contains "$output" KillWait
    contains "$output" "rolled back"
    in_force head
    equal "$(user srun -N2 hostname | wc -l)" 2
}

@test "a change with which one node's slurmd does not start is rolled back everywhere" {
    on gpu2 sh -c 'echo required /opt/missing.so >/opt/plugins.conf'
    run -1 tarn apply "$(edited '$aslurm: {PlugStackConfig: /opt/plugins.conf}')"
    contains "$output" "on gpu2: slurmd did not start"
    for machine in head gpu1 gpu2; do in_force $machine; done
    equal "$(user srun -N2 hostname | wc -l)" 2
    tarn doctor
}

@test "after an apply that was killed at any moment, the cluster settles on one site by itself" {
    as root tee /tmp/new.yaml <"$(edited '$aslurm: {KillWait: 41}')" >/dev/null
    for delay in 0.05 0.15 0.5 1.2; do
        as root timeout --foreground -s KILL $delay tarn apply /tmp/new.yaml || true
        tick head
        for machine in gpu1 gpu2; do
            on $machine touch -d '-2 min' /var/lib/tarn/cluster/run/heard
            tick $machine
            diff <(as root cat /run/slurm/conf/slurm.conf) <(on $machine cat /run/slurm/conf/slurm.conf)
        done
        equal "$(as root scontrol show config | grep -c 'KillWait *= 41')" \
            "$(as root grep -c KillWait /var/lib/tarn/cluster/site.yaml)"
        tarn apply "$SITE"
    done
}

# A stand-in for state from another release of Slurm: the head's record names $1.
pretend_state_is_of() { as root sed -i "s/\"release\": \"[0-9.]*\"/\"release\": \"$1\"/" /var/lib/tarn/cluster/machine.json; }

@test "upgrade refuses a step that Slurm does not allow (stand-in versions), and touches nothing" {
    before=$(pids head)
    pretend_state_is_of 21.08
    run -1 tarn upgrade
    contains "$output" "Slurm 24.11 cannot read the queue and history of 21.08"
    contains "$output" --new-history
    run -1 tarn apply "$(edited 's/2d/3d/')"
    contains "$output" "Run 'tarn upgrade'"
    pretend_state_is_of 23.11
    pretend_slurm gpu1 25.05.1
    run -1 on gpu1 tarn upgrade
    contains "$output" "Install the same tarn on the head"
    true_slurm gpu1
    equal "$(pids head)" "$before"
    run ! as root sh -c 'ls -d /var/lib/tarn/backups/2*'
    contains "$output" "No such file or directory"
}

@test "upgrade backs up, and restarts the database, slurmdbd, the controller and the nodes in that order" {
    held=$(submit --hold --wrap true)
    tarn upgrade --dry-run
    run -0 tarn upgrade
    contains "$output" "2 other machines"
    as root bash -ec 'cd /var/lib/tarn/backups/2*; test -s controller/job_state -a -s munge/key -a -d database/slurm_acct_db
        grep -q 23.11 machine.json; grep -q 24.11 ../../cluster/machine.json'
    run ! user ls /var/lib/tarn/backups
    contains "$output" "Permission denied"
    started() { on "$1" stat -c %.Y "/var/lib/tarn/cluster/run/services/$2/started-with"; }
    (as root stat -c %.Y /var/lib/tarn/backups && started head mariadb && started head slurmdbd &&
        started head slurmctld && started gpu2 slurmd) | sort --check --numeric-sort
    equal "$(field "$held" state)" PENDING
    tarn doctor
}

@test "the job that ran through all of that ends well, with its files" {
    user touch go
    await_state "$STAYER" COMPLETED
    equal "$(output_of "$STAYER" | sort | xargs)" "kept kept started too too"
    is_clean() { [ -z "$(on gpu1 find /var/tmp -user demo1)" ]; }
    eventually 30 is_clean
}

@test "a step that is too long can start a new history, and keeps the people" {
    clear_queue
    pretend_state_is_of 21.08
    run -1 tarn upgrade
    contains "$output" "cannot read the queue and history of 21.08"
    tarn upgrade --new-history
    equal "$(user srun -N2 printenv SLURM_JOB_ID | xargs)" "1 1"
    equal "$(as root sh -c 'ls -d /var/lib/tarn/backups/2*' | wc -l)" 2
    STAYER=1
}

@test "the monitor finishes a key's replacement that was killed, and opens the partitions again" {
    as root bash -ec 'tarn key rotate & for _ in {1..500}; do sinfo -ho %a | grep -q down && break; done; kill -9 $!'
    is_open() { tick head && [ "$(as root sinfo -ho %a | sort -u)" = up ]; }
    eventually 60 is_open
    equal "$(batch 'echo ran')" ran
}
