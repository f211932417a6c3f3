#!/usr/bin/env bats
# A head that runs no jobs and serves two nodes over NFS, on Debian 13: it crashes, is away, and is replaced.
# shellcheck disable=SC2016 # guests and jobs expand their own variables
load guests

export TARN_GUEST_PREINSTALL=1

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    exec </dev/null
    guests start head 1 trixie amd64 2 1536
    guests start n1 2 trixie amd64 1 768
    guests start n2 3 trixie amd64 1 768
    provide head n1 n2
    guest head tee site.yaml <<<'{version: 1, name: lab, head: {name: head}, nodes: {n: {names: "n[1-2]", cores: 1, memory: 500 MB}}, portal: false}'
    once head up up
    once head alice guest head tarn user add alice --email alice@example.org
    for name in n1 n2; do once $name join join $name; done
    await 60 node_is n1,n2 idle
}

teardown_file() { stop_guests; }
setup() { need_root && exec </dev/null; }
teardown() { [ "$(id -u)" != 0 ] || explain_failure head n1; }

is_sound() { guest head tarn doctor >/dev/null; }

@test "after kill -9 of this release's controller, each job is known or reported, and no id returns" {
    ids=$(guest head runuser -u alice -- bash -lc 'cd; for _ in {1..12}; do TARN_NO_CHECK=1 sbatch --parsable -H --wrap true; done' && guest head pkill -9 -x slurmctld)
    await 60 guest head sh -c 'cd /var/lib/tarn/cluster; test ! -e salvage/case && grep -q State=UP run/etc/salvage.conf'
    equal "$( (user squeue -ho %i && user tarn resubmit --json | jq -r '.[].job') | sort -n)" "$ids"
    (($(submit -H --wrap true) > 10000))
    user tarn resubmit --all
    equal "$(user squeue -h | wc -l)" 13
    user scancel --me
}

@test "a new job that dies with its node's daemons starts again" {
    job=$(submit -w n1 <<<'#!/bin/sh
        [ -n "${SLURM_RESTART_COUNT-}" ] || exec srun sleep 6000; srun echo "run $SLURM_RESTART_COUNT"')
    guest n1 timeout 300 sh -c 'until pgrep -fx "/usr/bin/sleep 6000"; do sleep 0.2; done; pkill -9 -x "slurmd|slurmstepd|srun"; pkill -9 -fx "/usr/bin/sleep 6000"'
    await_completed "$job"
    contains "$(output_of "$job")" "run 1"
    # That also killed the keeper of the jobs' scope.
    await 60 guest n1 pgrep -f '^[^ ]*slurmstepd infinity'
    await 60 node_is n1,n2 idle
}

@test "a job on two nodes keeps its checkpoints through ten minutes without the head, a new key and an upgrade" {
    job=$(submit -N2 --no-requeue --time=2:00:00 <<<'#!/bin/bash -e
        srun bash -ec "for ((i = 1; ; i++)); do
            seq \$i 9000 >checkpoint.\$SLURM_PROCID.\$i; sync checkpoint.\$SLURM_PROCID.\$i
            [ ! -e enough ] || exit 0; sleep 10; done"
        srun echo again')
    await 60 user test -e checkpoint.0.2 -a -e checkpoint.1.2
    before=$(boot_id head)
    guest head systemd-run sh -c 'nft "table inet cut { chain i { type filter hook input priority -9; iif != lo drop; }; }"
        sync; sleep 600; echo b >/proc/sysrq-trigger'
    sleep 600
    await 120 has_rebooted head "$before"
    await 120 is_sound
    guest head tarn key rotate
    guest head tarn upgrade
    user touch enough
    await_completed "$job"
    equal "$(output_of "$job" | grep -c '^again')" 2
    equal "$(user bash -c 'for rank in 0 1; do
        for i in $(seq $(ls checkpoint.$rank.* | wc -l)); do seq $i 9000 | cmp - checkpoint.$rank.$i; done; done 2>&1')" ""
    await 60 node_is n1,n2 idle
}

@test "a clock that steps is named, and the cluster heals once it is right" {
    for name in n1 head; do
        guest $name date -s '+2 hours'
        contains "$(guest head tarn doctor || true)" clock
        guest $name date -s '-2 hours'
        await 120 is_sound
    done
    await 120 guest head sh -c 'touch now; test now -nt /var/lib/tarn/cluster/controller/trigger_state'
    await 120 is_sound
    equal "$(user timeout 300 srun -N2 hostname | wc -l)" 2
}

@test "a new machine takes the head's place with one command, and the nodes come back to it" {
    early=$(submit --wrap true)
    await_completed "$early"
    held=$(submit -H --wrap true)
    guest head tarn head backup
    guest head base64 /var/lib/tarn/backups/latest.tar.gz >"$BATS_TEST_TMPDIR/backup"
    late=$(submit --wrap true)
    await_completed "$late"
    guests stop head
    guests start head 1 trixie amd64 2 1536
    provide head
    guest head sh -c 'base64 -d >backup.tar.gz' <"$BATS_TEST_TMPDIR/backup"
    TARN_GUEST_TIMEOUT=1800 guest head tarn head restore backup.tar.gz
    await 120 is_sound
    equal "$(field "$held" state)" PENDING
    contains "$(user tarn why "$late")" "It had already ended"
    equal "$(user sacct -nXP -j "$early" -o state)" COMPLETED
    user timeout 300 srun -N2 sh -c 'touch "from-$SLURMD_NODENAME"'
    equal "$(guest head sh -c 'cd /home/alice; echo from-*')" "from-n1 from-n2"
}
