#!/usr/bin/env bats
# The tarball: on a bare Debian 11, on this machine, and under tests/gpu/run with stand-ins for a GPU.
# shellcheck disable=SC2016 # jobs and inner shells expand their own variables
load ../e2e/helpers

PLACE='/home/ada/my tools'

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    TARBALL=$(timeout 3000 "$ROOT/scripts/build-release" --output "$PWD" 3>&- | grep '\.tar\.xz$')
    export TARBALL BARE=$PWD/bare
    timeout 600 unshare --mount mmdebstrap --quiet --mode=root --variant=apt bullseye "$BARE"
    chroot "$BARE" useradd --create-home ada
    mkdir "$BARE$PLACE"
    tar -xf "$TARBALL" -C "$BARE$PLACE" --strip-components=1
}

setup() { need_root; }
teardown() {
    [[ ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || echo "${output-}"
    [ -z "${TARN_STATE-}" ] || stop_rehearsal
}

# on_bare USER: runs standard input on the bare system, which has no network. All of its processes end with it.
on_bare() {
    timeout 300 unshare --mount --net --pid --uts --fork --kill-child sh -ec 'hostname laptop; ip link set lo up
        mount --rbind /dev "$0/dev"; mount --rbind /sys "$0/sys"; mount -t proc proc "$0/proc"
        chroot "--userspec=$2:$2" "$0" env -iC /home/ada HOME=/home/ada "PATH=$1/bin:/usr/bin:/bin" bash -es' "$BARE" "$PLACE" "$1" 3>&-
}

@test "it is under 50 MB, has one directory, and lists what it carries with versions and licences" {
    (($(stat -c %s "$TARBALL") < 50000000))
    equal "$(tar -tf "$TARBALL" | cut -d / -f 1 | uniq).tar.xz" "${TARBALL##*/}"
    share=$BARE$PLACE/lib/tarn/share
    grep -P '^slurm-wlm\t24\.11\.\S+\t13\tGPL' "$share/carried.tsv"
    grep -P '^mariadb-server-core\t' "$share/carried.tsv"
    grep -P '^preact\t\S+\t-\tMIT' "$share/carried.tsv"
    while read -r package _ debian _; do
        source=debian$debian
        test -s "$share/licences/${source/debian-/npm}/$package"
    done < <(tail -n +2 "$share/carried.tsv")
}

@test "on a bare Debian 11, with no root or network, it runs jobs with accounting, which outlasts a restart" {
    run -0 on_bare ada <<'END'
tarn up --personal
tarn exec -- sbatch --wait -J first -o out --wrap 'srun --mpi=pmix printenv PMIX_RANK'
echo "rank $(cat out)"
tarn exec -- salloc -Q srun echo allocated </dev/null
printf '#!/bin/sh\n#SBATCH --ntasks=1\nsrun --ntasks=2 true\n' >job.sh
tarn check job.sh || true
mkdir modules
echo 'setenv("A", "lua")' >modules/a.lua
printf '#%%Module\nsetenv B [clock format 0 -gmt 1 -format %%Y]\n' >modules/b
tarn exec -- srun bash -c 'module use modules; module load a b; echo "modules: $A $B"' </dev/null
tarn doctor
tarn down
tarn up --personal
tarn exec -- sacct -nXP -j 1 -o jobname,state
tarn down
END
    contains "$output" $'\nrank 0\nallocated\n'
    contains "$output" "job.sh:3"
    contains "$output" "modules: lua 1970"
    contains "$output" "0 findings"
    contains "$output" "first|COMPLETED"
}

@test "root needs no network either, and nothing is installed" {
    run -0 on_bare root <<<'tarn up --personal; tarn exec -- srun echo ran </dev/null; tarn down'
    contains "$output" $'\nran\n'
    [[ $output != *Installing* ]]
}

@test "it uses its own Slurm and libraries, whatever the machine or the user's environment has" {
    cd "$BATS_TEST_TMPDIR"
    mkdir broken
    touch broken/lib{munge.so.2,slurmfull.so,hwloc.so.15,pmix.so.2}
    run -0 timeout 200 unshare --pid --fork --mount-proc --kill-child bash -ec 'tarn() { "$0/bin/tarn" --state state "$@"; }
        tarn up --personal; tarn exec -- sinfo --version
        LD_LIBRARY_PATH=$PWD/broken tarn exec -- srun --mpi=pmix echo ran; tarn down' "$BARE$PLACE" 3>&-
    contains "$output" $'slurm 24.11.'
    contains "$output" $'\nran\n'
}

@test "it rehearses a shared cluster" {
    BUILD=$BARE$PLACE/bin start_rehearsal "$ROOT/examples/lab.yaml"
    equal "$(user srun -N2 --mpi=pmix printenv PMIX_RANK | sort | xargs)" "0 1"
}

@test "tests/gpu/run passes with stand-ins for NVML, CUDA, nvidia-smi and PyTorch, and notices a wrong meter and a sick GPU" {
    echo '{version: 1, name: lab, nodes: {n1: {cores: 2, memory: 4 GB, gpus: 2}}}' >"$BATS_TEST_TMPDIR/site.yaml"
    start_rehearsal "$BATS_TEST_TMPDIR/site.yaml"
    give_nvml n1 from-zero
    on n1 sh -c 'cat >/var/tmp/tarn.tar.xz' <"$TARBALL"
    tar -C "$ROOT/tests" -c gpu | on n1 tar -C /var/tmp -x
    "$ROOT/tests/gpu/stand-ins/build-libraries" "$BATS_TEST_TMPDIR"
    tar -C "$BATS_TEST_TMPDIR" -c libcuda.so.1 libnvidia-ml.so.1 | on n1 tar -C /var/tmp/gpu/stand-ins -x
    try() {
        timeout 400 "$BUILD/tarn" rehearse exec --on n1 --user demo1 -- env STAND_IN_PRODUCT='NVIDIA H100 80GB HBM3' "$@" \
            LD_LIBRARY_PATH=/var/tmp/gpu/stand-ins \
            PATH=/var/tmp/gpu/stand-ins:/usr/bin:/bin PYTHONPATH=/var/tmp/gpu/stand-ins /var/tmp/gpu/run /var/tmp/tarn.tar.xz 3>&-
    }
    run -0 try
    equal "${lines[-1]}" "12 passed, 0 failed, 1 skipped"
    on n1 sh -c 'echo 1 >/run/nvml/ecc'
    run -1 try STAND_IN_EXTRA_MEGABYTES=500
    contains "$output" "not ok 3 the health checks"
    contains "$output" "uncorrected ECC errors"
    contains "$output" "not ok 6 the meter"
    contains "$output" "not ok 12 the history's samples"
    equal "${lines[-1]}" "9 passed, 3 failed, 1 skipped"
}
