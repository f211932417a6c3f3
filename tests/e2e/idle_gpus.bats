#!/usr/bin/env bats
# How jobs ask for unlike, sliced and shared GPUs, and what keeps idle GPUs within reach.
# shellcheck disable=SC2016 # jobs expand their own variables
# bats file_tags=slow
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
portal: false
projects: [vision, speech]
nodes:
  big:
    cores: 56
    memory: 512 GB
    gpus:
      - {type: h100, count: 2, memory: 80 GB}
      - {type: h100, count: 2, memory: 80 GB, mig: 7x1g.10gb}
  box:
    cores: 32
    memory: 256 GB
    gpus:
      - {type: a6000, count: 2, memory: 48 GB, shareable: false}
      - {type: rtx3090, count: 2, memory: 24 GB}
scheduling:
  default_time: 10m
  max_gpus_per_user: 2
  partitions:
    main: {nodes: box, default: true}
    large: {nodes: big}
    both:
    class: {nodes: box, jobs_per_gpu: 4}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

SLICE=h100_1g.10gb
other() { as demo2 sbatch --parsable -o /dev/null "$@" --wrap 'sleep 600'; }
running() { [ "$(user squeue -h -t R -u "$1" | wc -l)" = "$2" ]; }
# What a new job with these options is given.
given() {
    job=$(occupy "$@")
    await_state "$job" RUNNING
    echo "$(field "$job" partition) $(field "$job" tres-alloc)"
    user scancel "$job"
}
# This prints the numbers of the slices' capability files that can be opened.
OPEN_SLICES='echo $(for f in /dev/nvidia-caps/nvidia-cap*; do (: <$f) 2>&1 | grep -q "not permitted" || echo ${f##*cap}; done)'

@test "a job goes where its type or its GPU memory is, with that GPU's cores and memory" {
    contains "$(given --gpus=h100:1)" "large cpu=14,mem=124516M,"
    contains "$(given -p both --gpus=1)" "both cpu=8,"
    contains "$(given --gpus=2 -C gpumem40g)" "gres/gpu:a6000=2"
    contains "$(given --gpus=1 -C gpumem64g)" "gres/gpu:h100=1"
    refused "at most --constraint=gpumem80g" -p both --gpus=1 -C gpumem96g
}

@test "shares and whole GPUs run side by side, and GPUs that are not shareable take no share" {
    await_state "$(other -p class --gpus=1)" RUNNING
    contains "$(given --gpus=rtx3090:1)" "main cpu=8,"
    occupy -p class --gpus=1 --array=1-8
    eventually 30 running demo1 7
    equal "$(user squeue -h -t R -u demo1 -O tres-alloc:0 | cut -d, -f1 | sort -u)" cpu=2
    run -0 as demo2 srun -Q -I20 -t 1 -p class --gpus=a6000:2 sh -c 'echo $SLURM_STEP_GPUS'
    equal "$output $(user squeue -h -t PD | wc -l)" "0,1 1"
}

@test "srun gets GPUs of several types, and a type from a constraint or in any case" {
    gpus_of() { user srun -Q -I20 -t 1 "$@" sh -c 'echo $SLURM_STEP_GPUS $SLURM_CPUS_ON_NODE'; }
    equal "$(gpus_of --gres=gpu:a6000:1,gpu:rtx3090:1)" "0,2 16"
    refused "only the first type of --gpus-per-task" -n 1 --gpus-per-task=a6000:1,rtx3090:1
    equal "$(gpus_of --gpus=1 -C rtx3090)" "2 8"
    equal "$(gpus_of --gpus=RTX3090:1)" "2 8"
    equal "$(gpus_of -p class --gpus=1 -C gpumem40g)" "0 8"
}

@test "a waiting share keeps no job from the node's other GPUs" {
    await_state "$(other --gpus=rtx3090:2)" RUNNING
    share=$(occupy -p class --gpus=1)
    await_reason "$share" Resources
    await_state "$(occupy --gpus=a6000:1)" RUNNING
    as demo2 scancel --me
    await_state "$share" RUNNING
}

@test "large jobs with a share or a slice leave cores for the GPUs" {
    refused "at most --cpus-per-task=24, or for a whole GPU" -p class --gpus=1 -c 32
    await_state "$(occupy -p class --gpus=1 -c 20)" RUNNING
    await_state "$(other -p class --gpus=1)" RUNNING
    await_reason "$(other -p class --gpus=1 -c 8)" Resources
    await_state "$(other --gpus=a6000:1)" RUNNING
    held=$(occupy -H --gpus=$SLICE:1)
    run ! user scontrol update job="$held" MinCPUsNode=40
    contains "$output" "submit a new job"
    user scontrol update job="$held" MinMemoryNode=1000
    equal "$(batch "srun sh -c '$OPEN_SLICES' | wc -w" --gpus=$SLICE:1 -c 4)" 2
}

@test "jobs without GPUs leave cores and memory for the GPUs" {
    occupy -c 8 --array=1-4
    eventually 30 running demo1 3
    await_state "$(other --gpus=1)" RUNNING
    running demo1 3
    clear_queue
    await_state "$(occupy --mem=180G)" RUNNING
    second=$(other --mem=10G)
    await_reason "$second" Resources
    as demo2 scontrol update job="$second" MinMemoryNode=1000
    await_state "$second" RUNNING
    await_state "$(other --gpus=1 -c 4)" RUNNING
    refused "at most --cpus-per-task=24, or for a GPU too" -c 32
}

@test "steps of a job without GPUs run side by side, however it was made" {
    both='for i in 1 2; do srun -n1 --exact sh -c "touch \$SLURM_JOB_ID-$i; until [ -e \$SLURM_JOB_ID-$((3 - i)) ]; do sleep 0.1; done" & done; wait; echo met'
    equal "$(batch "$both" -n 2)" met
    equal "$(user timeout 30 salloc -Q -n 2 sh -c "$both")" met
    await_state "$(other -p large -c 40)" RUNNING
    equal "$(user timeout 30 srun -p both -n 13 -c 2 hostname | sort | uniq -c | xargs)" "1 big 12 box"
}

@test "a user's cores and memory are capped, and --mem=0 takes only a share" {
    contains "$(given --gpus=1 --mem=0)" "mem=62259M"
    await_state "$(occupy -p large -c 40 --mem=1G)" RUNNING
    await_reason "$(occupy -c 8)" QOSMaxCpuPerUserLimit
    await_state "$(occupy -p large --mem=300G)" RUNNING
    await_reason "$(occupy --mem=100G)" QOSMaxMemoryPerUser
}

@test "a job that can never start is refused, and one with a range of nodes takes what it may" {
    refused "4 GPUs on the 2 nodes that its tasks need" -p both -n 64 --gres=gpu:2
    refused "2 nodes of their own, and 1 can run them" --gpus=1 : --gpus=1
    contains "$(given -p both -N 1-2 --gres=gpu:2)" "node=1,"
}

@test "each spelling gives a slice with its part of the cores, also to steps" {
    contains "$(given --gpus=$SLICE:1)" "large cpu=2,mem=17788M,node=1,billing=2,"
    for spelling in --gpus=$SLICE:1 --gres=gpu:$SLICE:1 "-n 1 -c 1 --gpus-per-task=$SLICE:1"; do
        read -ra options <<<"$spelling"
        equal "$(user srun "${options[@]}" sh -c "$OPEN_SLICES" | wc -w)" 2
    done
    run -0 batch "for step in '' --gpus=1 --gres=gpu:$SLICE:1; do srun \$step sh -c '$OPEN_SLICES' | wc -w; done" \
        --gpus-per-node=$SLICE:1 --cpus-per-gpu=3
    equal "$(xargs <<<"$output")" "2 2 2"
    run -0 batch "srun sh -c '$OPEN_SLICES'" -n 2 -c 1 --gpus-per-task=$SLICE:1
    equal "$(sort -u <<<"$output" | awk '{print NF}' | xargs)" "2 2"
}

@test "slices count against a user's GPUs by their fraction" {
    await_state "$(occupy --gpus=1 -c 1)" RUNNING
    await_state "$(occupy --gpus=$SLICE:7 -c 1)" RUNNING
    await_reason "$(occupy --gpus=$SLICE:1)" QOSMaxLicensePerUser
    await_state "$(other --gpus=$SLICE:1)" RUNNING
}

@test "booked GPUs hold against jobs with and without a type" {
    run -0 tarn reserve --name pair --gpus 1 --type a6000 --users demo2 --for 1h
    contains "$output" "booked whole"
    run -0 tarn reserve --name one --gpus 1 --type h100 --users demo2 --for 1h
    contains "$output" "big (in part): 1 GPU, 14 cores"
    await_state "$(occupy --gpus=h100:1 -c 1)" RUNNING
    shut_out=("$(occupy --gpus=h100:1 -c 1)" "$(occupy --gpus=a6000:1 -c 1)" "$(occupy -p both --gpus=1 -c 1)")
    contains "$(as demo2 srun --reservation=pair --gpus=rtx3090:1 sh -c 'echo on $SLURM_STEP_GPUS')" "on 2"
    contains "$(as demo2 srun --reservation=one --gpus=h100:1 sh -c 'echo on $SLURM_STEP_GPUS')" "on 0"
    for job in "${shut_out[@]}"; do equal "$(field "$job" state)" PENDING; done
}
