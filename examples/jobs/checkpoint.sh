#!/bin/bash
# Work that takes longer than the time limit. Slurm sends USR1 a minute before the limit, and also
# before a preemption; the job then saves its progress, puts itself back in the queue, and goes on
# from there when it next starts.
#
#     sbatch checkpoint.sh [STEPS]
#
#SBATCH --job-name=checkpoint
#SBATCH --time=2
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
set -eu
steps=${1:-150}
saved=checkpoint-$SLURM_JOB_ID.txt
step=0
if [ -e "$saved" ]; then
    read -r step <"$saved"
    echo "resumed at step $step"
fi

# Bash runs a trap only between commands. Start a long program with `&` and `wait` for it.
warned=
trap 'warned=yes' USR1

while ((step < steps)); do
    if [ "$warned" ]; then
        echo "$step" >"$saved.new"
        mv "$saved.new" "$saved"
        echo "saved at step $step"
        scontrol requeue "$SLURM_JOB_ID"
        exit
    fi
    sleep 1 # one step of the real work
    step=$((step + 1))
done
rm -f "$saved"
echo "finished all $steps steps"
