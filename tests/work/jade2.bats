#!/usr/bin/env bats
# Training and task farms on examples/jade2.yaml, with CPU builds.
load work

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    start_site "$ROOT/examples/jade2.yaml"
    tarn software sync
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

@test "the typical job trains a Keras network, on a node with no way out" {
    equal "$(on dgx01 ip route show default)" ""
    run -0 example keras.sh
    contains "$output" V100
    [[ $output =~ accuracy\ (0\.9|1\.0) ]]
}

@test "python/anaconda3 has the scientific packages and conda" {
    equal "$(batch 'module load python/anaconda3; conda activate; python -c "import pandas, sklearn; print(pandas.Series([1, 2]).sum())"')" 3
}

@test "PyTorch trains across two nodes under srun" {
    tarn software add pytorch
    run -0 example ddp.sh
    contains "$output" "rank 0 on dgx31 learned [1, 2]"
    contains "$output" "rank 1 on dgx32 learned [1, 2]"
}

@test "submitit submits and collects" {
    tarn software add submitit
    contains "$(user ./submitit.sh)" "squares (0, 1, 4, 9) from 4 jobs"
}

@test "dask-jobqueue submits and collects" {
    tarn software add dask-jobqueue
    contains "$(user ./dask.sh)" "sum 328350 from 2 workers"
}

@test "its guide passes" {
    equal "$(whole_guide_passes)" "gpus: it needs a real GPU"
}
