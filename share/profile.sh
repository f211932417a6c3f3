# shellcheck shell=sh
# Written by tarn.
case :$PATH: in
*:@ROOT@/run/lib/tarn/bin:*) ;;
*)
    PATH=@ROOT@/run/lib/tarn/bin:$PATH
    # Root also gets restic, mariadb and the other carried tools, after the system's own.
    [ "${HOME-}" != /root ] || PATH=$PATH:@ROOT@/run/lib/tarn/sbin
    ;;
esac
# One that the user has pointed at a directory inside their own stays.
case ${SCRATCH-} in
"@SCRATCH@/${USER-}"/?*) ;;
*) export SCRATCH="@SCRATCH@/${USER:-$(id -un)}" ;;
esac
# shellcheck source=/dev/null
[ ! -r @ROOT@/run/places.sh ] || . @ROOT@/run/places.sh
# shellcheck source=/dev/null
[ ! -r @ROOT@/run/software/login.sh ] || . @ROOT@/run/software/login.sh
# A login may not open the GPUs, and nvidia-smi would only say that NVML failed to start.
# A machine without GPUs has no nvidia-smi at all.
case $-${tarn_flags-} in
*i*)
    if [ -z "${SLURM_JOB_ID-}" ] && ! (: </dev/nvidiactl) 2>/dev/null &&
        { [ -e /dev/nvidiactl ] || { [ "${HOME-}" != /root ] && ! command -v nvidia-smi >/dev/null; }; }; then
        alias nvidia-smi='echo "Only jobs can use the GPUs here. Try: tarn gpus, or srun --gpus=1 nvidia-smi" >&2; false'
    fi
    ;;
esac
