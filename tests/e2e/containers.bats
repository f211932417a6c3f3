#!/usr/bin/env bats
# The container flags on a shared cluster, behind an allow-list. The machine outside has two real registries, with TLS:
# open.example.net, and private.example.net:5000, which wants a login. GPUs and their driver are stand-ins.
# shellcheck disable=SC2016 # the machines expand their own variables
# shellcheck disable=SC2154 # bats sets $stderr
# bats file_tags=slow
load helpers
load containers
load ../failures/failures

IMAGE=open.example.net#base:1
PRIVATE=private.example.net:5000#base:1

fetches() { on outside grep -c "\"GET /v2/$1/blobs/" /srv/open/log; }

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    cat >site.yaml <<'END'
version: 1
name: boxes
nodes:
  n: {names: "n[1-2]", cores: 16, memory: 32 GB, gpus: 4}
  arm: {cores: 4, memory: 8 GB, architecture: aarch64}
storage: {project: , scratch: {purge_after: 60d}}
network: {internet: allow-list, allow: [open.example.net, "private.example.net:5000"]}
END
    start_rehearsal "$PWD/site.yaml"
    start_outside_registries head n1 n2 arm
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() {
    [[ ${BATS_TEST_COMPLETED-} ]] || echo "${output-}" "${stderr-}"
    clear_queue
}

job() { user srun -Q -w n1 "$@"; }
inside() { job "--container-image=$IMAGE" "$@"; }

# add_layer NAME BYTES: pushes NAME:1, which is the base and a layer that does not compress.
add_layer() {
    on outside sh -c "mkdir -p /srv/$1; head -c $2 /dev/urandom >/srv/$1/ballast"
    push_outside "$1:1" "$BASE_CONFIG" base "$1" >/dev/null
}

@test "srun, salloc and an #SBATCH line run in an image, as the user, with the home and the storage areas" {
    equal "$(inside sh -c 'cat /etc/mark; id -un; pwd; echo $COLOUR; touch ~/made $SCRATCH/made $SLURM_TMPDIR/made /tmp/made' | xargs)" \
        "base demo1 /work of the image"
    user test -O made -a -O /scratch/demo1/made
    run -2 inside ls /home/demo2
    equal "$(user salloc -Q -w n2 "--container-image=$IMAGE" srun -Q cat /etc/mark)" base
    contains "$(user script -qec "salloc -Q -w n1 --container-image=$IMAGE" /dev/null <<<'echo $(</etc/mark)-shell; exit')" base-shell
    equal "$(batch '#SBATCH --container-image=open.example.net\#base:1
#SBATCH --container-mounts=/etc/passwd:/host/passwd:ro --container-workdir=/host
cat /etc/mark; ls' -w n1 --export=NONE | xargs)" "base passwd"
    equal "$(job --container-image=docker://open.example.net/base:1 cat /etc/mark)" base
}

@test "an array of 100 tasks on two nodes fetches the image once, and asks for its tag once" {
    add_layer array 3000000
    user mkdir -p array
    user sbatch -Q --wait --array=1-100 -C x86_64 --mem=200M -o array/%a.out --container-image=open.example.net#array:1 \
        --wrap 'echo $(cat /etc/mark) $SLURMD_NODENAME'
    equal "$(user sh -c 'grep -h ^base array/*' | wc -l)" 100
    equal "$(user sh -c 'grep -h ^base array/*' | sort -u | xargs)" "base n1 base n2"
    # These are its configuration and its own layer. The base is in the cache, or is fetched now.
    (($(fetches array) <= 3))
    equal "$(on outside grep -cE '"(GET|HEAD) /v2/array/manifests/' /srv/open/log)" 1
}

@test "a container has only its job's GPUs, and the node's driver" {
    on n1 sh -c 'cc -shared -o "/usr/lib/$(cc -dumpmachine)/libcuda.so.1" -x c /dev/null'
    on n1 sh -c 'printf "#!/bin/sh\necho stand-in\n" >/usr/local/bin/nvidia-smi; chmod +x /usr/local/bin/nvidia-smi'
    await_state "$(occupy -w n1 --gres=gpu:1)" RUNNING
    equal "$(inside --gres=gpu:2 sh -c 'echo /dev/nvidia[0-9]* $CUDA_VISIBLE_DEVICES; : </dev/nvidia1; nvidia-smi' | xargs)" \
        "/dev/nvidia1 /dev/nvidia2 0,1 stand-in"
    # The loader complains of a library that it cannot find.
    equal "$(inside --gres=gpu:1 env -u LD_LIBRARY_PATH LD_PRELOAD=libcuda.so.1 cat /etc/mark 2>&1)" base
    contains "$(inside env LD_PRELOAD=libcuda.so.1 cat /etc/mark 2>&1)" "cannot be preloaded"
    equal "$(inside sh -c 'echo /dev/nvidia*')" '/dev/nvidia*'
    equal "$(inside -n2 --gpus-per-task=1 sh -c 'for gpu in /dev/nvidia[0-9]; do [ ! -r $gpu ] || echo $gpu; done' | sort | xargs)" \
        "/dev/nvidia1 /dev/nvidia2"
    run -1 inside --gres=gpu:1 --container-mounts=/dev/nvidia0 cat /dev/nvidia0
    contains "$output" "Operation not permitted"
}

@test "a login is the user's own, from enroot's file or Docker's, and so is what it has fetched" {
    run -1 job "--container-image=$PRIVATE" cat /etc/mark
    contains "$output" "private.example.net:5000 wants a login for base"
    user sh -c 'mkdir -p .config/enroot; echo "machine private.example.net login ann password wrong" >.config/enroot/.credentials'
    run -1 job "--container-image=$PRIVATE" cat /etc/mark
    contains "$output" "refuses the login from /home/demo1/.config/enroot/.credentials"
    user sh -c 'printf "# mine\r\nmachine private.example.net login ann password \$(echo open sesame)\r\n" >.config/enroot/.credentials'
    equal "$(job "--container-image=$PRIVATE" cat /etc/mark)" base
    run -1 as demo2 srun -Q -w n1 "--container-image=$PRIVATE" cat /etc/mark
    contains "$output" "wants a login"
    run -2 as demo2 srun -Q -w n1 sh -c 'ls $SLURM_TMPDIR/../containers/$(id -u demo1) /scratch/demo1/.cache/tarn/containers'
    equal "$(grep -c "Permission denied" <<<"$output")" 2
    jq -n '{credsStore: "desktop", auths: {"https://private.example.net:5000": {auth: "ann:open sesame" | @base64}}}' |
        as demo2 sh -c 'mkdir -p .docker; cat >.docker/config.json'
    equal "$(as demo2 srun -Q -w n1 "--container-image=$PRIVATE" id -un)" demo2
}

@test "a registry that the policy does not list is named, by check and why too; a pull on the login machine gets round that" {
    printf '#!/bin/sh\n#SBATCH --container-image=shut.example.net/base:1\ncat /etc/mark\n' | user tee shut.sh >/dev/null
    contains "$(user tarn check shut.sh 2>&1)" "tarn net request shut.example.net"
    job=$(submit -w n1 shut.sh)
    eventually 60 has_ended "$job"
    contains "$(output_of "$job")" "jobs may not reach shut.example.net. Ask for it with 'tarn net request shut.example.net'"
    eventually 30 shows_signature container-start "$job"
    user tarn container pull shut.example.net/base:1
    contains "$(user tarn container list)" "shut.example.net#base:1"
    user tarn resubmit "$job"
    again=$(user squeue -h -t all -n shut.sh -o %i | sort -n | tail -n 1)
    eventually 60 has_ended "$again"
    [[ $(output_of "$again") == "tarn: using the cached shut.example.net/base:1, since its registry cannot be asked. "*"tarn net request"*$'\nbase' ]]
}

@test "why explains a script that needs srun, a write to the image and a save that fails; check accepts what only the image has" {
    fails_with() {
        job=$(submit -w n1 "--container-image=$IMAGE" "$@")
        eventually 60 has_ended "$job"
    }
    fails_with --wrap 'srun ls'
    eventually 30 shows_signature container-lacks-slurm "$job"
    fails_with --wrap 'touch /etc/new'
    eventually 30 shows_signature container-read-only "$job"
    user touch beside.sh
    fails_with --wrap 'cat beside.sh'
    eventually 30 shows_signature container-workdir "$job"
    fails_with --container-save=taken.sqsh --wrap 'mkdir ~/taken.sqsh'
    eventually 30 shows_signature container-save "$job"
    field_is "$job" state FAILED
    printf '#!/opt/conda/bin/bash\n#SBATCH --container-image=%s\nconda activate base\n' "${IMAGE/\#//}" | user tee inner.sh >/dev/null
    run -0 user tarn check inner.sh
    [[ $output != *inner.sh:[0-9]* ]]
    user sed -i '2s|$| --container-mounts=/scratch/demo1/absent:/data|' inner.sh
    run -1 user tarn check inner.sh
    contains "$output" "needs /scratch/demo1/absent, which does not exist"
}

@test "an Arm node takes its own part of an image, and refuses one for x86 before it fetches a layer" {
    push_outside both:1 '{"architecture": ["amd64", "arm64"]}' base
    push_outside intel:1 '{"architecture": ["amd64"]}' base
    equal "$(user srun -Q -w arm --container-image=open.example.net#both:1 printenv BUILT_FOR)" arm64
    equal "$(job --container-image=open.example.net#both:1 printenv BUILT_FOR)" amd64
    for image in intel base; do
        run -1 user srun -Q -w arm --container-image=open.example.net#$image:1 cat /etc/mark
        contains "$output" "is built for amd64, and this node needs arm64"
    done
    run -1 fetches intel
}

@test "a fetch or an unpacking that is killed leaves nothing that the next job trips over" {
    add_layer large 300000000
    store=$(job sh -c 'echo ${SLURM_TMPDIR%/*}/containers/$(id -u)')
    for sign in '/scratch/demo1/.cache/tarn/containers/*large*/*.part' "$store/*/root/ballast -size +10M"; do
        job=$(submit -w n1 --container-image=open.example.net#large:1 --wrap 'sleep 600')
        on n1 timeout 100 bash -c "until [ \"\$(find $sign 2>/dev/null)\" ]; do :; done"
        user scancel --full --signal=KILL "$job"
        eventually 60 has_ended "$job"
    done
    equal "$(job --container-image=open.example.net#large:1 ls -s --block-size=100MB /ballast | cut -d ' ' -f 1)" 4
    equal "$(user sh -c 'ls /scratch/demo1/.cache/tarn/containers/*large*' | grep -c part)" 0
}

@test "a full cache and a full local disk are named, and nothing is left on them" {
    add_layer heavy 30000000
    on n2 sh -c 'mkdir -p /mnt/small; mount -t tmpfs -o size=20M,mode=1777 small /mnt/small'
    run -1 user env SCRATCH=/mnt/small srun -Q -w n2 --container-image=open.example.net#heavy:1 cat /etc/mark
    contains "$output" "there is no room for the image of 3"
    store=$(user srun -Q -w n2 sh -c 'echo ${SLURM_TMPDIR%/*}/containers/$(id -u)')
    on n2 sh -c "mkdir -p $store; mount -t tmpfs -o size=20M,mode=700 small $store"
    run -1 user srun -Q -w n2 --container-image=open.example.net#heavy:1 cat /etc/mark
    contains "$output" "the image does not fit on the local disk of n2"
    equal "$(on n2 find "$store" -size +0 -type f)" ""
    on n2 umount "$store"
    equal "$(user srun -Q -w n2 --container-image=open.example.net#heavy:1 cat /etc/mark)" base
}

@test "the purge takes each image as a unit, and the node drops what has not been used for days" {
    inside sleep 0
    units=$(user tarn purge --dry-run --as-of 'in 200d')
    contains "$units" ".cache/tarn/containers/open.example.net+base+1.amd64"
    job --container-image=$IMAGE --container-name=kept sleep 0
    store=$(job sh -c 'echo ${SLURM_TMPDIR%/*}/containers/$(id -u)')
    busy=$(submit -w n1 --container-image=$IMAGE --wrap 'echo started; sleep 600')
    eventually 30 printed "$busy" started
    add_layer spare 1000
    job --container-image=open.example.net#spare:1 sleep 0
    on n1 sh -c "touch -d '3 days ago' $store/*"
    tick n1
    eventually 30 on n1 sh -c "[ \$(ls $store | wc -l) = 2 ]"
    on n1 test -e "$store/name-kept/root/etc/mark"
    equal "$(user srun -Q --overlap --jobid "$busy" --container-image=$IMAGE cat /etc/mark)" base
}

@test "MPI runs across two nodes and between the tasks of one, also as root" {
    cd "$BATS_TEST_TMPDIR"
    mpicc -o mpi_sum "$BATS_TEST_DIRNAME/mpi_sum.c"
    copy_programs mpi "$PWD/mpi_sum"
    for directory in /usr/lib/*/openmpi/lib/openmpi3 /usr/lib/*/pmix2/lib/pmix /usr/share/openmpi /etc/openmpi; do
        [ ! -d "$directory" ] || cp -rL --parents "$directory" mpi
    done
    for file in $(find mpi -name 'mca_*.so' -exec ldd {} + | grep -o '[[:space:]]/[^ ]*' | sort -u); do install -D "$file" "mpi$file"; done
    tar -c mpi | on outside tar -C /srv -x
    push_outside mpi:1 "$BASE_CONFIG" base mpi
    for flag in --no-container-remap-root --container-remap-root; do
        echo "with $flag"
        run -0 --separate-stderr user srun -Q -w n1,n2 -N2 --ntasks-per-node=2 --container-image=open.example.net#mpi:1 $flag mpi_sum
        equal "$(sort <<<"$output" | xargs)" "rank 0 on n1: 6 rank 1 on n1: 6 rank 2 on n2: 6 rank 3 on n2: 6"
    done
}

@test "doctor says so where users get no user namespace" {
    on n2 sh -c 'echo 0 >/run/zero; mount --bind /run/zero /proc/sys/user/max_user_namespaces'
    run -1 tarn doctor
    on n2 umount /proc/sys/user/max_user_namespaces
    contains "$output" "user.max_user_namespaces is 0, so no container can start"
}

@test "a personal cluster hides other jobs' GPUs and renumbers its own, and does without an overlay where it can have none" {
    on n2 sh -c 'cc -shared -o "/usr/lib/$(cc -dumpmachine)/libcuda.so.1" -x c /dev/null'
    user tarn container pull $IMAGE --output base.sqsh
    # An overlay cannot hold another's changes.
    on n2 sh -c 'mkdir -p /var/tmp/layers/lower /var/tmp/layers/upper /var/tmp/layers/work /var/tmp/own; cd /var/tmp/layers
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay /var/tmp/own; chown demo1 /var/tmp/own'
    run -0 --separate-stderr tarn rehearse exec --on n2 --user demo1 -- env -u SLURM_CONF TARN_STATE=/var/tmp/own bash -ec '
        echo "{version: 1, name: own, portal: false, nodes: {own: {cores: 2, memory: 1 GB, gpus: 4}}}" >own.yaml
        tarn up --personal own.yaml >&2
        trap "tarn down >&2" EXIT
        tarn exec -- sbatch -Q -o /dev/null -c 1 --mem=100M --gpus=2 --wrap "sleep 100"
        until [ "$(tarn exec -- squeue -ho %T)" = RUNNING ]; do sleep 0.2; done
        tarn exec -- srun -Q -c 1 --mem=300M --gpus=1 --container-image=./base.sqsh --container-writable \
            sh -c "touch /new; echo /dev/nvidia[0-9] \$CUDA_VISIBLE_DEVICES \$SLURM_TMPDIR/.containers/step-0/*/new; ls /run/tarn/driver/lib"'
    equal "$output" $'/dev/nvidia2 0 /var/tmp/own/cluster/jobs/2/.containers/step-0/root/new\nlibcuda.so.1'
}
