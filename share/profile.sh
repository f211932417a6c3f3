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
# A machine without GPUs has no nvidia-smi at all, and a job without one would find no devices.
tarn_lacks_gpus() {
    if [ -z "${SLURM_JOB_ID-}" ]; then
        ! (: </dev/nvidiactl) 2>/dev/null &&
            { [ -e /dev/nvidiactl ] || { [ "${HOME-}" != /root ] && ! command -v nvidia-smi >/dev/null; }; }
    else
        (for file in /dev/nvidia[0-9]*; do [ -e "$file" ] && ! (: <"$file") || exit; done) 2>/dev/null
    fi
}
tarn_pointer='echo "Only jobs that ask for a GPU can use one. Try: tarn gpus, or srun --gpus=1 nvidia-smi" >&2; false'
# The shell of `ssh HOST nvidia-smi` expands no alias. Scripts that look for the program are left alone.
# shellcheck disable=SC3028 # other shells leave it unset
case ${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-} in
nvidia-smi | 'nvidia-smi '*) ! tarn_lacks_gpus || eval "nvidia-smi() { $tarn_pointer; }" ;;
*)
    # shellcheck disable=SC2139 # the text is wanted now
    case $-${tarn_flags-} in *i*) ! tarn_lacks_gpus || alias nvidia-smi="$tarn_pointer" ;; esac
    ;;
esac
unset -f tarn_lacks_gpus
unset tarn_pointer
