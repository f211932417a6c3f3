#!/usr/bin/env bats
# Local disks, staging, rescue and transfers. n1's local disk is a btrfs with simple quotas.
# shellcheck disable=SC2016 # the rehearsal's shells expand their own variables
# bats file_tags=slow
load helpers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  gpu: {names: "n[1-2]", cores: 50, memory: 16 GB, gpus: 1, local_disk: /local, local_disk_size: 200 MB}
storage: {scratch: {purge_after: 60d}, project: }
END
    start_rehearsal_with "$ROOT/tests/e2e/mount-btrfs machines/n1/local" "$BATS_FILE_TMPDIR/site.yaml"
    user bash -ec 'mkdir -p $SCRATCH/data/{a,b}; cd $SCRATCH; for i in $(seq 200); do echo $i >data/a/$i; done; tar czf data.tgz data'
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

packs() { user bash -c 'stat -c %i $SCRATCH/.cache/tarn/stage/*/*.tar'; }
is_cleared() { [ -z "$(on "$1" find /local/tarn -mindepth 1 -path /local/tarn/tmp -prune -o ! -name ended ! -name trash -print)" ]; }
far() { tarn rehearse exec --user demo1 --on outside -- "$@"; }
transfer_field() { user tarn transfer show "$1" --json | jq -r ".$2"; }
transfer_is() { [ "$(transfer_field "$1" state)" = "$2" ]; }
has_moved() { (($(transfer_field "$1" bytes) > 1000000)); }

@test "--tmp reserves local disk, and btrfs holds the job to it" {
    refused "ask for at most --tmp=200M" --tmp=1G
    first=$(occupy -w n1 --tmp=150M)
    await_state "$first" RUNNING
    second=$(occupy -w n1 --tmp=100M --gres=gpu:1)
    await_reason "$second" Resources
    user scontrol update JobId="$second" Gres=gpu:1
    run ! user scontrol update JobId="$first" MinTmpDiskNode=190
    contains "$output" "a job keeps its --tmp"
    contains "$(field "$second" tres-per-node)" tmp:100M
    field_is "$second" state PENDING
    user scancel "$first"
    await_state "$second" RUNNING
    user scancel "$second"
    run -0 batch 'dd if=/dev/urandom of=$SLURM_TMPDIR/f bs=1M count=40 conv=fsync; du -m $SLURM_TMPDIR/f' -w n1 --tmp=20M
    contains "$output" "Disk quota exceeded"
    clear_queue
    eventually 30 is_cleared n1
}

@test "a node's disk grows under a running job" {
    job=$(occupy --tmp=150M)
    await_state "$job" RUNNING
    # Slurm does this itself if the old slurmd reports between the controller's restart and its own.
    as root scontrol update NodeName=n2 State=DRAIN Reason='gres/tmp count reported lower than configured (209715200 < 262144000)'
    change_site 's/200 MB/250 MB/'
    equal "$(user sinfo -h -t drain -o %N)" ""
    equal "$(batch 'echo fits' --tmp=240M)" fits
    field_is "$job" state RUNNING
    tarn doctor
}

@test "steps of a job with --tmp run side by side, and a job that it submits has its GPU" {
    equal "$(batch 'for i in 1 2; do
        srun --exact -n1 --mem=10M timeout 20 sh -c "touch $SLURM_TMPDIR/$i; until [ -e $SLURM_TMPDIR/$((3 - i)) ]; do sleep 0.1; done; echo met" &
    done; wait; sbatch -Q --wait --gpus=1 -o inner --wrap "srun -n1 nvidia-smi -L"; grep -c ^GPU inner' -n2 -N1 --tmp=10M | xargs)" "met met 1"
}

@test "stage puts a directory or an archive on every node, and repeats read one file" {
    script='data=$(tarn stage $SCRATCH/data) && [[ $data == $SLURM_TMPDIR/* ]] && srun diff -r $data $SCRATCH/data &&
        srun sh -c "cat \$(tarn stage $SCRATCH/data.tgz)/data/a/7"'
    equal "$(batch "$script" -N2 --ntasks-per-node=2 --cpus-per-task=2 --gpus-per-node=1 | xargs)" "7 7 7 7"
    pack=$(packs)
    equal "$(batch 'strace -f -e trace=openat -o $SLURM_TMPDIR/calls tarn stage $SCRATCH/data >/dev/null
        grep -cE "\"[0-9]+\", O_RDONLY" $SLURM_TMPDIR/calls; grep -cE "\"[0-9]+\", O_WRONLY" $SLURM_TMPDIR/calls' | xargs)" "0 200"
    equal "$(packs)" "$pack"
    user sh -c 'echo 8 >$SCRATCH/data/a/7'
    equal "$(user timeout 60 salloc -Q -N2 bash -c 'srun cat $(tarn stage $SCRATCH/data)/a/7' | xargs)" "8 8"
    run -1 user tarn stage /scratch/demo1/data
    contains "$output" "only in a job"
}

@test "stage refuses an archive whose data only gzip's checksum shows to be damaged" {
    user bash -ec 'cd $SCRATCH; head -c 300000 /dev/urandom >noise; tar czf noise.tgz noise
        printf damaged | dd of=noise.tgz bs=1 seek=150000 conv=notrunc status=none'
    said=$(batch 'tarn stage $SCRATCH/noise.tgz; echo "status $?"')
    contains "$said" "cannot read the archive"
    contains "$said" "status 1"
}

@test "staging counts as a use" {
    sleep 2
    then=$(($(date +%s) + 60 * 86400 - 1))
    contains "$(user tarn purge --dry-run --as-of $then)" /scratch/demo1/data.tgz
    batch 'tarn stage $SCRATCH/data; tarn stage $SCRATCH/data.tgz'
    [[ $(user tarn purge --dry-run --as-of $then) != *demo1/data* ]]
}

@test "100 array tasks stage at once, and one of them packs" {
    user bash -c 'rm -r $SCRATCH/.cache; ln -s ../data.tgz $SCRATCH/data/out; mkdir tasks'
    submit --array=1-100 --mem=100M -o tasks/%a --wrap 'touch tasks/ready$SLURM_ARRAY_TASK_ID
        flock -s tasks/gate true; cat $(tarn stage $SCRATCH/data)/a/* | wc -l' --hold >"$BATS_TEST_TMPDIR/job"
    user timeout 100 flock tasks/gate sh -c "scontrol release $(<"$BATS_TEST_TMPDIR/job")"'
        until [ $(ls tasks | grep -c ready) = 100 ]; do sleep 1; done'
    eventually 120 queue_is_empty
    equal "$(user sh -c 'cat tasks/[0-9]*' | sort | uniq -c | xargs)" "100 200 1 note: 1 link leads out of it, to files that stay where they are"
    equal "$(packs | wc -l)" 1
}

@test "stage checks the space first, and goes on without a packed copy where scratch is full" {
    on n2 mount -t tmpfs -o size=2M small /mnt
    user bash -c 'mkdir $SCRATCH/large; head -c 3M /dev/zero >$SCRATCH/large/f; tar czf large.tgz -C $SCRATCH large'
    run -0 batch 'SLURM_TMPDIR=/mnt tarn stage $SCRATCH/large; SLURM_TMPDIR=/mnt tarn stage large.tgz; find /mnt -type f -size +0
        cmp $SCRATCH/large/f $(SCRATCH=/mnt tarn stage /scratch/demo1/large)/f && echo same' -w n2
    contains "${lines[0]}" "it needs 3 MB, and n2 has 2 MB free"
    contains "${lines[1]}" "unpacks to more than the 2 MB that are free"
    contains "${lines[2]}" "no packed copy is kept"
    equal "${lines[3]}" same
}

@test "results are rescued after a cancel or a timeout, and not after success" {
    script='tarn stage --rescue $SLURM_TMPDIR/out; srun sh -c "hostname >\$SLURM_TMPDIR/out/result; touch \$SLURM_TMPDIR/other"
        ln -s /etc/shadow $SLURM_TMPDIR/out/link; echo ready'
    batch "$script"
    cancelled=$(submit -N2 --tmp=10M --wrap "$script; sleep 600")
    late=$(submit -w n2 --wrap "$script; sleep 600")
    eventually 60 printed "$cancelled" ready
    eventually 60 printed "$late" ready
    contains "$(output_of "$late")" "/scratch/demo1/rescued/$late/out"
    user scancel "$cancelled"
    as root scontrol update JobId="$late" EndTime=now+1
    await_state "$late" TIMEOUT 90
    eventually 30 is_cleared n1
    eventually 30 is_cleared n2
    equal "$(user sh -c 'cd $SCRATCH/rescued; find . -type f -user demo1 | sort | xargs grep .' | xargs)" \
        "./$cancelled/n1/out/result:n1 ./$cancelled/n2/out/result:n2 ./$late/out/result:n2"
}

@test "a rescue that fails keeps the results, shows in doctor, and is tried again" {
    user install -d -m 500 /scratch/demo1/rescued
    batch 'tarn stage --rescue out; echo kept >$SLURM_TMPDIR/out/result; exit 1' -w n2
    eventually 30 on n2 sh -c 'ls /local/tarn/ended/*.failed'
    contains "$(tarn doctor || true)" "are not rescued"
    user chmod 700 /scratch/demo1/rescued
    on n2 rm -f /var/lib/tarn/cluster/run/cleared
    tick n2
    eventually 30 is_cleared n2
    user sh -c 'grep -r kept $SCRATCH/rescued'
}

@test "a rescue saves all that it can read, and tells the owner of the rest" {
    job=$(submit -w n2 --wrap 'tarn stage --rescue out; cd $SLURM_TMPDIR/out; echo a >a; echo z >z; chmod 0 z; echo ready; sleep 600')
    eventually 60 printed "$job" ready
    on n2 install -m 600 /etc/hostname "/local/tarn/$job/out/roots"
    user scancel "$job"
    eventually 30 on n2 sh -c 'ls /local/tarn/ended/*.failed'
    equal "$(as root cat "/scratch/demo1/rescued/$job"/out/{a,z} | xargs)" "a z"
    contains "$(user cat "/scratch/demo1/rescued/$job/NOT-RESCUED.txt")" "out/roots: cannot read it: Permission denied"
    contains "$(tarn outbox list --json | jq -r '.[] | select(.to == "demo1@example.org") | .body')" "out/roots: cannot read it"
    on n2 sh -c 'chown demo1 /local/tarn/ended/*/out/roots; rm -f /var/lib/tarn/cluster/run/cleared'
    tick n2
    eventually 30 is_cleared n2
    equal "$(user ls "/scratch/demo1/rescued/$job" "/scratch/demo1/rescued/$job/out" | grep -v : | xargs)" "out a roots z"
}

@test "stage on several nodes names an unreadable file, stages the rest and fails" {
    user sh -c 'mkdir $SCRATCH/part; echo good >$SCRATCH/part/a; install -m 0 /dev/null $SCRATCH/part/locked'
    run -0 batch 'data=$(tarn stage $SCRATCH/part); echo "status $?"; srun cat $data/a' -N2
    contains "$output" $'part/locked: cannot read it: Permission denied\nstatus 1\ngood\ngood'
}

@test "results that a crash left on a node are rescued when it starts again" {
    on n2 install -d -o demo1 /local/tarn/999
    tarn rehearse exec --user demo1 --on n2 -- sh -c 'export SLURM_TMPDIR=/local/tarn/999 SLURM_JOB_ID=999
        tarn stage --rescue out; echo left >$SLURM_TMPDIR/out/result'
    on n2 sh -c 'tarn down; tarn up'
    eventually 30 user grep -q left /scratch/demo1/rescued/999/out/result
}

@test "scp, sftp, rsync and rclone work from outside" {
    far bash -ec 'head -c 8M /dev/urandom >big; head -c 100K big >f; scp -q f head:/scratch/demo1/scp
        echo "put f /scratch/demo1/sftp" | sftp -qb - head; rsync f head:/scratch/demo1/rsync
        rclone -q copyto f :sftp,host=head,key_file=.ssh/id_ed25519:/scratch/demo1/rclone
        rsync head:/scratch/demo1/{scp,sftp,rsync,rclone} .; for copy in scp sftp rsync rclone; do cmp f $copy; done'
}

serve_outside() {
    user sh -c '[ -e .ssh/id_ed25519 ] || { mkdir -m 700 .ssh; ssh-keygen -qt ed25519 -N "" -f .ssh/id_ed25519; }
        cat .ssh/id_ed25519.pub' | far tee .ssh/authorized_keys
    on outside sh -c 'mkdir -p /run/sshd; [ -e /run/sshd.pid ] || /usr/sbin/sshd -f /dev/null -oSubsystem="sftp internal-sftp"'
    eventually 10 user ssh -o StrictHostKeyChecking=accept-new lab.example.net true
}
cut_link() { on outside nft 'add table ip cut; add chain ip cut arriving { type filter hook input priority 0; }; add rule ip cut arriving tcp dport 22 reject with tcp reset'; }
mend_link() { on outside nft delete table ip cut; }
same_as_outside() { equal "$(user sha256sum "$1" | cut -c -64)" "$(far sha256sum big | cut -c -64)"; }

@test "a transfer outlives a cut link, resumes, and fixes a damaged part" {
    serve_outside
    run -1 user tarn transfer lab.example.net:absent /scratch/demo1
    contains "$output" "No such file"
    id=$(user tarn transfer lab.example.net:big /project/general --limit 1MB/s --json | jq .id)
    eventually 30 has_moved "$id"
    cut_link
    eventually 60 transfer_is "$id" waiting
    run ! user test -e /project/general/big
    user sh -c 'echo damage | dd of=$PROJECT/.tarn-partial/big seek=9 conv=notrunc,nocreat status=none'
    mend_link
    contains "$(user tarn transfer wait "$id")" "done, and checked"
    same_as_outside /project/general/big
    equal "$(user stat -c '%G %a' /project/general/big)" "general 640"
}

@test "a killed or cancelled transfer goes on from any machine, and checksums find what dates hide" {
    id=$(user tarn transfer lab.example.net:big $'odd \n\xff' --limit 100KB/s --json | jq .id)
    run -1 user tarn transfer resume "$id"
    contains "$output" "is still going"
    as root pkill -KILL -u demo1 -x tarn
    eventually 10 transfer_is "$id" interrupted
    tarn rehearse exec --user demo1 --on n2 -- tarn transfer resume "$id"
    user tarn transfer cancel "$id"
    transfer_is "$id" cancelled
    user tarn transfer resume "$id" --wait --limit 1GB
    user sh -c 'mv odd* copy; touch -r copy dates; echo damage | dd of=copy conv=notrunc status=none; touch -r dates copy'
    user tarn transfer lab.example.net:big copy --wait
    same_as_outside copy
    equal "$(user tarn transfer list --json | jq -r '.[].state' | xargs)" "failed done done done"
}

@test "an rclone remote is copied with rclone, across a cut link" {
    serve_outside
    far sh -c '[ -e big ] || head -c 20M /dev/urandom >big'
    user rclone config create lab sftp host lab.example.net key_file /home/demo1/.ssh/id_ed25519
    id=$(user tarn transfer lab:big fetched --limit 1MB/s --json | jq .id)
    eventually 30 has_moved "$id"
    percent=$(transfer_field "$id" percent)
    ((percent > 0 && percent < 100))
    cut_link
    eventually 90 transfer_is "$id" waiting
    mend_link
    contains "$(user tarn transfer wait "$id")" "with rclone"
    same_as_outside fetched/big
    # This kind of remote has no checksums, and the damage keeps the size and the date.
    user rclone config create vault crypt remote /scratch/demo1/vault password word --obscure
    user tarn transfer fetched vault: --wait
    user sh -c 'f=$(find $SCRATCH/vault -type f); touch -r $f dates; echo damage | dd of=$f seek=9 conv=notrunc status=none; touch -r dates $f'
    run -1 user tarn transfer fetched vault: --wait
    contains "$output" "The check failed"
}

@test "over ssh, rsync keeps links and leaves a home's mode alone, and rclone names what it loses" {
    user bash -ec 'mkdir -p tree/empty; cd tree; echo x >run; chmod 750 run; ln run again; ln -s run link; mkfifo pipe; chmod 777 .'
    before=$(far stat -c %a .)
    user tarn transfer tree/ lab.example.net: --wait
    equal "$(far stat -c '%a %h %F' run link pipe | xargs) $(far stat -c %a .)" "750 2 regular file 777 1 symbolic link 644 1 fifo $before"
    run -1 user tarn transfer tree lab:up --wait
    contains "$output" "is incomplete"
    contains "$output" "pipe: rclone copies no FIFO"
    far sh -c 'test -d up/empty && grep -qx run up/link.rclonelink && ln -s run up/real'
    run -1 user tarn transfer lab:up down --wait
    contains "$output" "real: a link or special file"
    equal "$(user readlink down/link)" run
}

@test "a source that is a link is followed here, and named as a loss on another machine" {
    serve_outside
    user bash -ec 'mkdir real; echo data >real/file; ln -s file real/inner; ln -s real alias; ln -s real/file shortcut'
    user tarn transfer alias lab.example.net:followed --wait
    user tarn transfer shortcut lab.example.net:followed/ --wait
    equal "$(far sh -c 'cd followed; stat -c %F alias alias/inner shortcut; cat alias/file shortcut' | xargs)" \
        "directory symbolic link regular file data data"
    far ln -s followed/alias pointer
    run -1 user tarn transfer lab.example.net:pointer fetched/ --wait
    contains "$output" "pointer: the source is a link"
}

@test "a transfer does not pass a group's rights on to all users" {
    serve_outside
    user bash -ec 'mkdir -p /project/general/private open; echo x >/project/general/private/file; chmod 711 .'
    user tarn transfer /project/general/private open/ --wait
    equal "$(user stat -c '%a %g' open/private/file)" "$(user stat -c '%a %g' /project/general/private/file)"
    far sh -ec 'mkdir team; echo x >team/file; chmod 770 team; chmod 664 team/file'
    contains "$(user tarn transfer lab.example.net:team open/ --wait)" "could not keep their group (2)"
    equal "$(user stat -c %a open/team open/team/file | xargs)" "700 644"
    user chmod 700 .
    user tarn transfer lab.example.net:team closed/ --wait
    equal "$(user stat -c %a closed/team closed/team/file | xargs)" "770 664"
}

@test "the documents for Globus admit each person to their own directories" {
    contains "$(as root tarn transfer globus /tmp/globus)" untested
    equal "$(as root jq -c '[.read_write[], .none[]] | sort' /tmp/globus/paths.json)" \
        '["/","/home/$USER","/home/$USER/.ssh","/project","/scratch/$USER"]'
    equal "$(as root jq -c '.mappings[] | [.match, .output, .literal]' /tmp/globus/identities.json | xargs)" \
        "[demo1@example.org,demo1,true] [demo2@example.org,demo2,true]"
    run -2 as root tarn transfer globus /tmp/globus --domain example.org
    contains "$output" "--domain is for sites with"
}
