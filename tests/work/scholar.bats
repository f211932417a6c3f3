#!/usr/bin/env bats
# Compilers and languages on examples/scholar.yaml. Its aarch64 tree is a stand-in; tests/vm/mixed.bats
# has a real one.
load work

BATCH=(--account=scholar --partition=spark-batch)

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    start_site "$ROOT/examples/scholar.yaml"
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

@test "the typical job compiles and runs a C program with the tree's gcc" {
    tarn software add gcc
    contains "$(user sh -c 'command -v gcc')" /apps/tarn/x86_64/packages/gcc-
    run -0 example compile.sh
    contains "$output" $'scholar-k000\n  Hardware Model'
    contains "$output" /apps/tarn/aarch64/packages/gcc-
    contains "$output" "sum 500500"
}

@test "an R job runs" {
    tarn software add r --architecture aarch64
    equal "$(example r.sh "${BATCH[@]}")" "slope 3.0"
}

@test "a Julia job runs, and keeps its packages in the user's home" {
    tarn software add julia --architecture aarch64
    equal "$(example julia.sh "${BATCH[@]}")" "solution [1, 3]"
    equal "$(batch 'module load julia; julia -e "println(DEPOT_PATH[1])"' "${BATCH[@]}")" /home/demo1/.julia
}

@test "the CUDA example compiles, and says that a stand-in GPU cannot run it" {
    tarn software add cuda --packages 'cuda-nvcc-impl cuda-version=12.9' --architecture aarch64
    run ! example cuda.sh "${BATCH[@]}"
    contains "$output" "sum 0 ("
}

@test "its guide passes" {
    tarn software sync
    run -0 whole_guide_passes
    equal "$output" "conda: a rehearsal's nodes cannot reach conda.anaconda.org"
}
