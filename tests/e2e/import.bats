#!/usr/bin/env bats
# An existing cluster's files, imported and rehearsed.
load helpers

setup_file() {
    export OLD=$BATS_FILE_TMPDIR/old SITE=$BATS_FILE_TMPDIR/site.yaml
    mkdir -p "$OLD/conf.d"
    cat >"$OLD/slurm.conf" <<'CONF'
ClusterName=Attic
SlurmctldHost=boss
SelectType=select/cons_res
killwait=17
Licenses="solver\#2:3"
Include conf.d/%c.conf
NodeSet=accelerated Feature=ampere
PartitionName=DEFAULT MaxTime=2-00:00:00 State=UP
PartitionName=batch Nodes=cpu01,accelerated Default=YES \
    DefaultTime=30
PartitionName=gpu Nodes=accelerated MaxTime=4:00:00 MaxMemPerNode=1000
CONF
    cat >"$OLD/conf.d/attic.conf" <<'CONF'
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=64000
NodeName=gpu[01-02] Gres=gpu:2 Features=ampere
NodeName=cpu01
CONF
    echo 'NodeName=gpu[01-02] Name=gpu Type=a100 File=/dev/nvidia[0-1]' >"$OLD/gres.conf"
    tarn init --from "$OLD/slurm.conf" "$SITE"
    start_rehearsal "$SITE" --nodes 1
}

teardown_file() { stop_rehearsal; }

@test "standard output holds the site file alone, with what was left out" {
    run -0 --separate-stderr tarn init --from "$OLD/slurm.conf"
    equal "$output" "$(cat "$SITE")"
    contains "$output" "slurm.conf:3: SelectType=select/cons_res"
    contains "$output" "slurm.conf:11: MaxMemPerNode=1000"
    # shellcheck disable=SC2154
    contains "$stderr" "3 settings not carried over"
    run -0 tarn validate "$SITE"
}

@test "a failed import writes nothing" {
    run -1 tarn init --from "$OLD/gres.conf.missing" "$BATS_TEST_TMPDIR/site.yaml"
    contains "$output" "cannot read $OLD/gres.conf.missing"
    [ ! -e "$BATS_TEST_TMPDIR/site.yaml" ]
}

@test "--name names the cluster, imported or not" {
    run -0 tarn init --name Lab "$BATS_TEST_TMPDIR/site.yaml"
    contains "$output" "sudo tarn up $BATS_TEST_TMPDIR/site.yaml"
    grep -qx 'name: lab' "$BATS_TEST_TMPDIR/site.yaml"
    run -0 tarn init --from "$OLD/slurm.conf" --name cellar
    contains "$output" $'\nname: cellar\n'
    run -2 tarn init --name 'a: b'
    contains "$output" "cannot be a name"
}

@test "the imported site runs a job that asks for all that the old node offered" {
    need_root
    run -0 user srun -p gpu --gres=gpu:a100:2 -C ampere -c 8 --mem=64000 hostname
    contains "$output" gpu01
    refused "at most 4h" -p gpu -t 5:00:00
}

@test "Slurm reads the settings that were passed through" {
    need_root
    run -0 as root scontrol show config
    [[ $output =~ KillWait\ +=\ 17\ sec ]]
    run -0 as root scontrol show licenses
    contains "$output" "LicenseName=solver#2"
}
