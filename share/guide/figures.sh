# shellcheck shell=bash
# Measures the figures that the guide states, as the user of `tarn guide --test`. There is a function for each
# row of KINDS in src/feature/guide/figures.c. It prints "= VALUE", with "none" for no limit, or "skip REASON".
# The values come from jobs and from the running daemons, and never from the site file.
set -o pipefail

report() { sed -E 's/^(UNLIMITED|N\/A|)$/none/; s/^/= /'; }

# pick NAME: its value in a list of NAME=VALUE, or an empty line.
pick() { tr ', ' '\n' | awk -v name="$1=" 'index($0, name) == 1 {value = substr($0, length(name) + 1)} END {print value}'; }

# with_unit: Slurm leaves out the unit of megabytes.
with_unit() { sed -E 's/^[0-9]+$/&M/'; }

partition_has() { scontrol --oneliner show partition "$1" | pick "$2"; }
qos_has() { sacctmgr --noheader --parsable2 show qos "$1" "format=$2" | paste --serial; }
partition_qos_has() { qos_has "$(partition_has "$1" QoS)" "$2"; }

node_cores() { sinfo --noheader --Node --nodes="$1" --format=%c | report; }
node_memory() { sinfo --noheader --Node --nodes="$1" --format=%mM | report; }

node_gpus() {
    sinfo --noheader --Node --nodes="$1" --format=%G | sed 's/([^)]*)//g' | awk -F , -v type="$2" '{
        count = 0
        for (i = 1; i <= NF; i++)
            if ($i ~ /^(gpu|mig):/ && split($i, part, ":") == 3 && part[2] == type || type == "" && $i ~ /^gpu:[0-9]+$/)
                count += substr($i, match($i, /[0-9]+$/))
        print count
    }' | report
}

max_time() { partition_has "$1" MaxTime | report; }
max_nodes() { partition_has "$1" MaxNodes | report; }
max_running() { partition_qos_has "$1" MaxJobsPerUser | report; }
preempt_warning() { partition_has "$1" GraceTime | sed 's/$/s/' | report; }

# max_gpus PARTITION QOS: the tightest of the limits of both.
max_gpus() {
    local limit
    for limit in MaxTRESPerJob GrpTRES; do partition_qos_has "$1" "$limit" | pick gres/gpu; done >"$HOME/.limits" || return
    for limit in ${2:+MaxTRESPerUser MaxTRESPerAccount}; do qos_has "$2" "$limit" | pick gres/gpu; done >>"$HOME/.limits" || return
    sed '/^$/d' "$HOME/.limits" | sort --numeric-sort | sed -n 1p | paste --serial | report
}

max_queued() { qos_has normal MaxSubmitJobsPerUser | report; }
user_cores() { qos_has normal MaxTRESPerUser | pick cpu | report; }
user_memory() { qos_has normal MaxTRESPerUser | pick mem | with_unit | report; }

# user_gpus [TYPE]
user_gpus() { qos_has normal MaxTRESPerUser | sed 's|gres/mig:|gres/gpu:|g' | pick "gres/gpu${1:+:$1}" | report; }

# project_gpus [TYPE]. Once one project may have more, the others have the site's cap on their accounts, where a
# cap on all GPUs counts 28 licences for each.
project_gpus() {
    qos_has normal MaxTRESPerAccount | sed 's|gres/mig:|gres/gpu:|g' | pick "gres/gpu${1:+:$1}" | report || return
    sacctmgr --noheader --parsable2 show associations format=User,GrpTRES | sed -n 's/^|//p' | tr , '\n' |
        awk -F = -v type="${1-}" 'type == "" && $1 == "license/gpu_parts" {print $2 / 28}
            $1 == "gres/gpu:" type || $1 == "gres/mig:" type {print $2}' | report
}

# The functions for jobs take the words that describe the job, and then its options. They get none for a
# partition that the user may not use.
can_submit() { (($# > 1)) || { echo "skip it is kept for other projects" && false; }; }

job_time() {
    can_submit "$@" || return 0
    local job
    job=$(TARN_NO_CHECK=1 sbatch --parsable --hold --output=/dev/null "${@:2}" --wrap true) || return
    squeue --noheader --jobs="${job%;*}" --format=%l | report
    scancel "${job%;*}"
}

# job_has RESOURCE WORDS OPTION...: one job answers for both its cores and its memory.
job_has() {
    can_submit "${@:2}" || return 0
    local record
    record=$HOME/.job-$(cksum <<<"${*:3}")
    # shellcheck disable=SC2016 # the job expands it
    [[ -s $record ]] || TARN_NO_CHECK=1 srun --quiet --time=1 "${@:3}" \
        sh -c 'squeue --noheader --jobs="$SLURM_JOB_ID" --Format=tres-alloc:999' >"$record" || return
    pick "$1" <"$record" | report
}

job_cores() { job_has cpu "$@"; }
job_memory() { job_has mem "$@"; }

# quota_has KEY AREA
quota_has() {
    tarn quota --json | tr -d ' ",' | awk -F : -v key="$1" -v area="$2" '$1 == "area" {is_in = $2 == area}
        is_in && $1 == key {print "= " ($2 == 0 ? "none" : $2 (key == "byte_limit" ? "B" : "")); found = 1}
        END {if (!found) print "skip the user has no directory there"}'
}

quota_bytes() { quota_has byte_limit "$1"; }
quota_files() { quota_has file_limit "$1"; }

# purge_after AREA VARIABLE: asks the head when it would purge the directory that the test has just made there.
purge_after() {
    local directory=${!2-} due
    [[ $directory == */"${HOME##*/}" ]] || { echo "skip the user cannot write there" && return; }
    touch "$directory/file"
    due=$(tarn purge --dry-run --as-of 'in 3650d' --json |
        awk -F '"' -v path="$directory" '$2 == "path" {is_in = $4 == path} is_in && $2 == "at" {print $4}') || return
    [[ $due ]] || { echo "= none" && return; }
    # The few seconds since the file was made do not count.
    echo "= $((($(date --date="$due" +%s) - $(stat --format=%Z "$directory/file") + 30) / 60))m"
}
