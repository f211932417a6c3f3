#!/usr/bin/env bats
# Partitions by account, shared GPUs and a foreign architecture.
# shellcheck disable=SC2016 # jobs expand their own variables
# bats file_tags=slow
load helpers

setup_file() { start_rehearsal "$ROOT/examples/scholar.yaml"; }
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

SHARED=(--account=scholar --partition=spark-interactive --cpus-per-task=10)
SPELLINGS=(--gres=gpu:1 --gres=gpu:gb10:1 --gpus=1 --gpus=gb10:1 --gpus-per-node=1
    "--ntasks=1 --gpus-per-task=1")

@test "the typical job runs" {
    run -0 batch '#SBATCH --account=scholar
#SBATCH --partition=spark-batch
#SBATCH --time=0-1:00:00
#SBATCH --nodes=1
#SBATCH --cpus-per-task=10
#SBATCH --gres=gpu:1
hostname; nvidia-smi -L'
    contains "${lines[0]}" scholar-k00
    contains "${lines[1]}" "GB10 (stand-in)"
}

@test "a job that names no partition is told the choices" {
    refused "spark-interactive, spark-batch" --account=scholar
}

@test "each partition admits only its accounts" {
    as root sacctmgr -i add user demo1 account=testpbs
    for partition in spark-interactive spark-batch; do
        refused account --account=testpbs --partition=$partition
    done
    for partition in scholar-l scholar-k; do
        refused account --account=scholar --partition=$partition
        contains "$(user srun -A testpbs -p $partition --gres=gpu:1 nvidia-smi -L)" $partition
    done
    run -1 as demo2 sbatch --account=testpbs --partition=scholar-l --wrap true
    contains "$output" "you have no account 'testpbs'"
}

@test "six jobs share one node's GPU at once, with every spelling, and in a nested srun" {
    for spelling in "${SPELLINGS[@]}"; do
        read -ra options <<<"$spelling"
        jobs+=("$(submit "${SHARED[@]}" --nodelist=scholar-l000 "${options[@]}" \
            --wrap "nvidia-smi -L && srun nvidia-smi -L && srun $spelling nvidia-smi -L &&
                    echo \"ready \$CUDA_VISIBLE_DEVICES\" && sleep 600")")
    done
    for job in "${jobs[@]}"; do
        eventually 30 printed "$job" "ready 0"
        equal "$(output_of "$job" | grep -c GPU-stand-in-scholar-l000-0)" 3
    done
    equal "$(user squeue -h -t RUNNING -w scholar-l000 | wc -l)" 6
}

@test "srun and sinteractive share the GPU too" {
    await_state "$(occupy "${SHARED[@]}" --nodelist=scholar-l000 --gres=gpu:1)" RUNNING
    for spelling in "${SPELLINGS[@]}"; do
        read -ra options <<<"$spelling"
        contains "$(user srun "${SHARED[@]}" -w scholar-l000 "${options[@]}" nvidia-smi -L)" GB10
    done
    run -0 user sinteractive "${SHARED[@]}" -w scholar-l000 --gpus=1 <<<'srun --gres=gpu:1 nvidia-smi -L'
    contains "$output" GB10
}

@test "no option takes a shared GPU from the others" {
    for spelling in "--gres=gpu:1 --exclusive" "--ntasks=1 --ntasks-per-gpu=1" \
        "--gpus=1 --cpus-per-gpu=4 --mem-per-gpu=2G" "--gpus=1 --ntasks-per-gpu=2"; do
        read -ra options <<<"$spelling"
        job=$(submit --partition=spark-interactive "${options[@]}" --wrap 'srun nvidia-smi -L; sleep 600')
        eventually 30 printed "$job" GB10
        [[ $(field "$job" tres-alloc) == *gres/shard=1 ]]
    done
    run -1 user srun --partition=spark-interactive --gpus=1 --mem-per-gpu=200G true
    contains "$output" "use --mem"
}

@test "a shared partition refuses what it cannot give, and jobs cannot move in or out" {
    refused "share of one GPU" "${SHARED[@]}" --gres=gpu:2
    refused "no GPUs of type v100" "${SHARED[@]}" --gres=gpu:v100:1
    refused "does not share" --partition=spark-batch --gres=shard:1
    refused "cannot wait in both" --partition=spark-batch,spark-interactive
    job=$(submit --hold --partition=spark-batch --gres=gpu:1 --wrap true)
    run ! user scontrol update job="$job" partition=spark-interactive
    contains "$output" "submit a new job to use spark-interactive"
    run -6 user srun "${SHARED[@]}" nvidia-smi -L
    contains "$output" "No devices were found"
}

@test "spark-batch gives its GPU to one job, and the next waits" {
    options=(--partition=spark-batch --nodelist=scholar-k000 --cpus-per-task=10 --gres=gpu:1)
    first=$(occupy "${options[@]}")
    second=$(occupy "${options[@]}")
    await_state "$first" RUNNING
    await_reason "$second" Resources
    user scancel "$first"
    await_state "$second" RUNNING
}

# The cores of a new job with these options, one on each line.
cores_of() {
    job=$(occupy "$@")
    await_state "$job" RUNNING
    user scontrol -d show job "$job" | grep -oP 'CPU_IDs=\K\S+' | tr , '\n' |
        awk -F- '{ for (core = $1; core <= $NF; core++) print core }'
}
sorted() { printf '%s\n' "$@" | sort -n | xargs; }
FAST=$(sorted {5..9} {15..19})
EFFICIENT=$(sorted {0..4} {10..14})

@test "jobs get the kind of core that they ask for, never the same ones, and wait for more" {
    node=(--partition=spark-batch --nodelist=scholar-k000)
    first=$(cores_of "${node[@]}" -C fast-cores --cpus-per-task=4)
    second=$(cores_of "${node[@]}" -C 'gb10&fast-cores' --ntasks=3 --cpus-per-task=2 --gres=gpu:1)
    equal "$(sorted "$first" "$second")" "$FAST"
    waiting=$(occupy "${node[@]}" -C fast-cores)
    await_reason "$waiting" Resources
    run ! user scontrol update job="$waiting" features=efficient-cores
    contains "$output" "a job keeps its kind of cores"
    user scancel "$waiting"
    equal "$(sorted "$(cores_of "${node[@]}" -C efficient-cores --gres=none --ntasks=10)")" "$EFFICIENT"
}

@test "a job that does not care gets both kinds, and a GPU brings all of the kind asked for" {
    equal "$(cores_of --partition=spark-batch --gres=gpu:1 | wc -l)" 20
    equal "$(sorted "$(cores_of --partition=spark-batch --gres=gpu:1 -C fast-cores)")" "$FAST"
}

@test "jobs on a shared GPU share the cores of their kind, and their steps run" {
    for _ in 1 2 3; do
        equal "$(sorted "$(cores_of "${SHARED[@]}" -w scholar-l000 --gres=gpu:1 -C fast-cores)")" "$FAST"
    done
    run -0 batch 'srun nvidia-smi -L' "${SHARED[@]}" -w scholar-l000 --gres=gpu:1 -C efficient-cores
    equal "$output" "GPU 0: NVIDIA GB10 (stand-in) (UUID: GPU-stand-in-scholar-l000-0)"
}

@test "a kind of core that cannot be given is refused with the reason" {
    refused "11 fast cores on a node, and partition spark-batch has 10" -p spark-batch -C fast-cores -c 11
    refused "whole node" -p spark-batch -C fast-cores --exclusive
    refused "names neither" -p spark-batch -C 'fast-cores&efficient-cores'
    refused "with &" -p spark-batch -C 'fast-cores|gb10'
}

@test "nodes carry their architecture as a feature, and status labels the stand-in" {
    user srun --partition=spark-batch --constraint=aarch64 true
    refused "feature" --partition=spark-batch --constraint=x86_64
    run -0 tarn status
    [ "$(uname -m)" = aarch64 ] || contains "$output" "aarch64 (stand-in)"
    contains "$output" "gb10 GPU (stand-in)"
}

@test "tarn check judges the sample scripts, and agrees with sbatch on seeded requests" {
    judge_cases scholar
    agrees_with_sbatch scholar 1 60
}
