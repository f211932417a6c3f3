#!/bin/bash
#SBATCH --job-name=hello
#SBATCH --time=5
echo "Hello from job $SLURM_JOB_ID on $(hostname), in the partition $SLURM_JOB_PARTITION."
echo "It has $SLURM_CPUS_ON_NODE core(s), and $SLURM_TMPDIR for its temporary files."
if [ -n "$CUDA_VISIBLE_DEVICES" ]; then
    nvidia-smi -L
fi
