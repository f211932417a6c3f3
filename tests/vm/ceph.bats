#!/usr/bin/env bats
# A cluster whose storage is an existing CephFS, served by a third guest. The tests build on each other.
# shellcheck disable=SC2016 # guests and jobs expand their own variables
load guests

SITE='version: 1
name: lab
head: {name: head}
nodes:
  cpu: {names: [head, node], cores: 2, memory: 2 GB}
storage:
  home: {mount: {type: cephfs, source: "10.88.0.3:/home", options: name=lab, quota_options: name=quotas}, quota: 8 MB}
  scratch: {mount: {type: cephfs, source: "10.88.0.3:/scratch", options: name=lab}}'

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    exec </dev/null
    guests start head 1 bookworm amd64
    guests start node 2 bookworm amd64
    guests start store 3 bookworm amd64 2 3072
    provide head node
    guests wait store
    once store ceph make_ceph
}

make_ceph() {
    guest store sh -c 'cat >make-cephfs' <"$ROOT/tests/vm/make-cephfs"
    TARN_GUEST_TIMEOUT=1800 guest store bash make-cephfs 10.88.0.3
}

give_key() {
    guest store cat "/etc/ceph/ceph.client.${2-lab}.keyring" |
        guest "$1" install -D -m 600 /dev/stdin "/etc/ceph/ceph.client.${2-lab}.keyring"
}

teardown_file() { stop_guests; }
setup() { need_root && exec </dev/null; }
teardown() { explain_failure head node; }

@test "the head installs Ceph's client, and mounts each area" {
    give_key head
    give_key head quotas
    guest head tee site.yaml <<<"$SITE"
    up
    for area in home scratch; do
        [[ $(guest head findmnt --noheadings --raw --output=FSTYPE,SOURCE,OPTIONS /$area) == "ceph 10.88.0.3:/$area rw,nosuid,nodev,"* ]]
    done
    guest head sh -ec 'useradd --create-home --shell /bin/bash alice; tarn adopt; test ! -e /usr/sbin/exportfs'
}

@test "a node without Ceph's key takes no job, says why, and resumes when it has the key" {
    join node
    await 20 node_is node drained
    contains "$(node_field node reason)" "/home is not mounted"
    run -1 guest head tarn doctor
    contains "$output" keyring
    give_key node
    await 60 node_is node idle
    guest head tarn doctor
}

@test "a two-node job writes to the homes and scratch on CephFS" {
    job=$(submit --nodes=2 --wrap 'srun sh -c "stat -fc %T . \$SCRATCH | tee \$SCRATCH/\$(hostname) >\$(hostname)"')
    await_completed "$job"
    equal "$(user sh -c 'cat head node $SCRATCH/head $SCRATCH/node' | uniq -c | xargs)" "8 ceph"
}

is_refused() { [[ $(guest_as node alice sh -c 'dd if=/dev/zero of=$(mktemp -p .) bs=1M count=3 conv=fsync' 2>&1) == *"Disk quota exceeded"* ]]; }

@test "the head sets quotas through a mount of its own, and the kernel's client holds a node to them" {
    equal "$(guest head findmnt --noheadings --types ceph --output=TARGET | xargs)" "/home /scratch"
    await 30 is_refused
    contains "$(guest_as node alice myquota)" "FULL; enforced"
    guest head tarn quota set home alice --size none
    await 30 user sh -c 'dd if=/dev/zero of=more bs=1M count=3 conv=fsync'
}

@test "down lets go of CephFS, and its files stay" {
    for name in node head; do
        guest $name tarn down
        equal "$(guest $name findmnt --noheadings --types ceph)" ""
    done
    guest store sh -ec 'mount -t ceph 10.88.0.3:/ /mnt -o name=lab; test -s /mnt/home/alice/node'
}
