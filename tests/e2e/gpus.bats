#!/usr/bin/env bats
# `tarn gpus`, seff and sq, and the alerts for GPUs and disks. The GPUs are a rehearsal's stand-ins.
# shellcheck disable=SC2016 # jq and the machines expand their own variables
load helpers

STATE=/var/lib/tarn/cluster
MONITOR=$STATE/run/etc/tarn-monitor

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  box:
    cores: 32
    memory: 64 GB
    gpus:
      - {type: a6000, count: 3, memory: 48 GB, shareable: false}
      - {type: l4, count: 1, memory: 24 GB}
      - {type: a30, count: 1, memory: 24 GB, mig: 2x2g.12gb}
  own: {names: "own[1-2]", cores: 8, memory: 16 GB, gpus: {type: t4, count: 1}, owner: vision}
projects: {general: , vision: }
scheduling:
  by_walltime: [3h, 2d]
  max_gpus_per_user: 3
  partitions:
    class: {nodes: [box], jobs_per_gpu: 2, max_time: 4h}
END
    start_rehearsal --nodes 1 "$BATS_FILE_TMPDIR/site.yaml"
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

# start USER OPTION...: prints the number of a job that has started.
start() {
    local job
    job=$(as "$1" sbatch --parsable -o /dev/null "${@:2}" --wrap 'sleep 600') || return
    is_running() { [ "$(as root squeue -hj "$job" -o %T)" = RUNNING ]; }
    eventually 30 is_running && echo "$job"
}

gpus() { as "${2:-demo1}" tarn gpus --json | jq -r "$1" | xargs; }
offers() { as "$1" tarn gpus | sed -n 's/.*: sinteractive //p'; }
device_of() { as "$1" srun -Q --overlap --jobid "$2" nvidia-smi | grep -oP '/dev/nvidia\K\d+'; }

@test "each GPU has its state and its job, and sq and seff tell of the jobs" {
    first=$(start demo1 --gpus=a6000:1 --time=2:00:00 --mem-per-cpu=1536M -c 4 -J $'two\nlines')
    second=$(start demo2 --gpus=a6000:1)
    share=$(start demo2 -p class --gpus=1)
    slice=$(start demo1 --gpus=a30_2g.12gb:1)
    held=$(occupy --hold --gpus=2)
    equal "$(gpus '.[] | "\(.node):\(.index):\(.type):\(.state)"')" \
        "box:0:a6000:used box:1:a6000:used box:2:a6000:free box:3:l4:shared box:4:a30:shared own1:0:t4:free own2:0:t4:down"
    equal "$(gpus ".[] | select(.job == \"$first\") | .index, .user")" "$(device_of demo1 "$first") demo1"
    equal "$(gpus '.[] | select(.user == "demo2" or .slices) | .job')" "$second $share $slice"
    equal "$(offers demo1)" "--gpus=a6000:1 --time=2-00:00:00
--gpus=a30_2g.12gb:1 --time=2-00:00:00
--partition=class --gpus=1 --time=04:00:00
--qos=preemptible --gpus=t4:1 --time=2-00:00:00"

    run -0 user tarn gpus
    [[ $output =~ used\ +demo1\ +$first\ +(1h5.m|2h) && $output != *$'\e'* ]]
    contains "$output" "7 GPUs: 2 free, 2 used, 2 shared, 1 down."
    contains "$output" "1 waits for a limit, a hold"
    equal "$(user sq -h | awk '{print $1, $4, $5, $9}' | sort -n)" "$first two?lines R a6000:1
$slice wrap R a30_2g.12gb:1
$held wrap PD 2"
    equal "$(user sq -hj "$first" | awk '{print $8, $10}')" "4 6G"
    user scancel "$first"
    run -0 user seff "$first"
    contains "$output" "State: CANCELLED"
    contains "$output" "core-walltime"
    run -1 user seff "$second"
    contains "$output" "only to its owner, demo2"
    run -2 user tarn gpus "$first"
    contains "$output" "the nodes are box,own[1-2], and --job names a job"
    contains "$(user bash -lic nvidia-smi 2>&1)" "tarn gpus"
}

@test "a site's own seff and sq come first, and tarn's stay within reach" {
    as root install /dev/stdin /usr/bin/sq <<<$'#!/bin/sh\necho "theirs $*"; /usr/local/bin/sq'
    run -0 user sq -t R
    as root rm /usr/bin/sq
    equal "${lines[0]}" "theirs -t R"
    contains "${lines[1]}" "JOBID  USER"
}

# bats test_tags=slow
@test "each job that is offered starts, until the limit is reached" {
    tarn project add vision demo1
    tarn reserve --gpus 1 --type a6000 --users demo2 --from 'in 1h' --for 2h --name soon
    taken=()
    for _ in {1..10}; do
        offer=$(offers demo1 | head -1)
        [ "$offer" ] || break
        taken+=("$offer")
        # shellcheck disable=SC2086 # these are several options
        start demo1 $offer
    done
    echo "${taken[*]}"
    contains "${taken[*]}" "--account=vision --gpus=t4:1"
    contains "$(user tarn gpus)" "You could start no GPU job now: you have reached your limit of 3 GPUs."
    equal "$(gpus '.[] | select(.available) | .node')" ""
    tarn reserve cancel soon
    tarn project remove vision demo1
}

# bats test_tags=slow
@test "a budget shortens the offers, and the shortened one starts" {
    tarn project budget general 2
    is_shortened() { [[ $(offers demo1 | head -1) == *" --time=00:"* ]]; }
    eventually 30 is_shortened
    # shellcheck disable=SC2046 # these are several options
    start demo1 $(offers demo1 | grep -m 1 -e --gpus=a6000:1)
    is_used_up() { tick head >/dev/null && [[ $(user tarn gpus) == *"your GPU hours in the project general are used up"* ]]; }
    eventually 30 is_used_up
    tarn project budget general none
}

# bats test_tags=slow
@test "a disabled GPU, a drained node, a booking and those who wait are shown" {
    job=$(start demo1 --gpus=a6000:1)
    tarn node gpu disable --reason "runs hot" box 2
    await_node box mixed 60
    as root scontrol update nodename=own1 state=drain reason="new fan"
    as demo2 sbatch -o /dev/null --array=1-3 --gpus=a6000:2 --wrap true
    equal "$(gpus '.[] | select(.reason != "") | .state, .reason')" "disabled runs hot down new fan down not live in this rehearsal"
    contains "$(user tarn gpus own1)" "drained: new fan"
    waits() { [[ $(user tarn gpus) == *"3 jobs wait for 6 GPUs: demo2 (3 jobs"* ]]; }
    eventually 20 waits
    contains "$(user tarn why "$job")" "'tarn gpus --job $job' plots"
    as root scontrol update nodename=own1 state=resume
    as root scontrol create reservation reservationname=talk nodes=own1 users=demo2 start=now duration=30
    contains "$(gpus '.[] | select(.node == "own1") | .state, .available, .reason')" "free false booked as talk until"
    contains "$(as demo2 tarn gpus)" "add --reservation=talk"
    as root scontrol delete reservation=talk
    tarn node gpu enable box 2
}

# in_terminal COLUMNS ROWS COMMAND: what demo1's COMMAND prints there.
in_terminal() { user env TERM=xterm LANG=C.UTF-8 script -qec "stty cols $1 rows $2; $3" /dev/null </dev/null; }

# bats test_tags=slow
@test "--type and --user are checked, sq fits a narrow terminal, and nvidia-smi points the way" {
    equal "$(user tarn gpus --type A30 | sed -n 's/.*: sinteractive //p')" "--gpus=a30_2g.12gb:1 --time=2-00:00:00"
    run -2 user tarn gpus --type zzzzzzzz
    contains "$output" a30_2g.12gb
    run -2 user tarn gpus --user nobodyx
    contains "$output" "there is no user 'nobodyx'"
    contains "$(user tarn gpus --user Demo2)" "No GPU matches"
    start demo1 --gpus=a6000:1 -J a-name-that-is-much-too-long-for-this
    [[ $(in_terminal 60 24 sq) =~ a-name-[a-z-]*\+\ +R\ .*a6000:1\ .*box ]]
    [[ $(in_terminal 40 24 sq) =~ a-name-[a-z-]*\+\ +R\ .*box ]]
    # This is how sshd runs a command. The head has no nvidia-smi, and the job has no GPU.
    run -1 tarn rehearse exec --user demo1 -- env PATH=/usr/bin:/bin bash -lc 'nvidia-smi -L'
    contains "$output" "Try: tarn gpus"
    run -1 user srun -Q -w box bash -lc nvidia-smi
    contains "$output" "Try: tarn gpus"
    contains "$(user srun -Q --gpus=a6000:1 bash -lc 'nvidia-smi -L')" "GPU 0: NVIDIA A6000"
}

# bats test_tags=slow
@test "a job's figures have nothing of the time before it, in its plot and in seff" {
    on box "$MONITOR" sample
    job=$(start demo1 --gpus=a6000:1)
    figures() { user tarn gpus --job "$job" --json | jq -c '[.lines[] | select(.gpu) | [.values[] | values | round] | unique]'; }
    is_plotted() { on box "$MONITOR" sample && [ "$(figures)" != "[]" ]; }
    eventually 30 is_plotted
    equal "$(figures)" "[[90],[$((24 << 30))]]"
    user scancel "$job"
    await_node box idle 60
    on box "$MONITOR" sample
    equal "$(figures)" "[[90],[$((24 << 30))]]"
    contains "$(user seff "$job")" "GPU Efficiency: 90.00%"
}

# bats test_tags=slow
@test "samples are shown and plotted, and --watch follows a change" {
    job=$(start demo1 --gpus=a6000:2)
    on box sh -c 'echo "$0" >/run/tarn-stand-in-gpus.json' '{"0": {"busy": 97, "temperature": 71}, "1": {"busy": 3}}'
    is_sampled() { on box "$MONITOR" sample && [ "$(gpus '.[0] | .busy_percent, .temperature, .stand_in')" = "97 71 true" ]; }
    eventually 30 is_sampled
    # The sample now names the job, so Slurm is not asked which GPUs it has.
    [[ $(user tarn --verbose gpus 2>&1) != *--json=* ]]
    equal "$(tarn rehearse exec --on box --user demo2 -- tarn gpus --json | jq -r '.[0] | "\(.busy_percent) \(.job)"')" "97 $job"
    straggles() { on box "$MONITOR" sample && [[ $(user tarn gpus --job "$job") =~ box:0\ busy\ +[89].%.*box:1\ busy\ +.?.% ]]; }
    eventually 90 straggles
    contains "$(in_terminal 80 24 "tarn gpus --job $job")" "█"
    contains "$(in_terminal 80 24 'tarn gpus')" $'\e[32mfree'
    [[ $(in_terminal 80 24 'NO_COLOR=1 tarn gpus') != *$'\e'* ]]

    user sh -c "sleep 2; scancel $job" &
    run -124 user timeout 10 tarn gpus --watch --json
    wait $!
    equal "$(jq -r '.[0].state' <<<"$output" | uniq | xargs)" "used free"
    contains "$(in_terminal 40 12 'timeout --foreground 1 tarn gpus --watch')" "Ctrl-C ends this"
    on box rm /run/tarn-stand-in-gpus.json
}

mails() { as root sh -c 'grep -c "^Subject:.*$0" /run/mails' "$1"; }
alert_round() { as root sh -c 'rm -rf "$0/run/history-alerts"; "$1" alerts' "$STATE" "$MONITOR"; }
# What a member finds reaches the head with its next report.
report() { on box sh -c 'rm -rf "$0/run/disk-health/own" "$0/run/heard"; "$1" alerts; "$1" round' "$STATE" "$MONITOR"; }
is_mailed() { report >/dev/null && alert_round >/dev/null && [ "$(mails "$1")" = 1 ]; }
keep_mail() {
    as root install /dev/stdin /usr/sbin/sendmail <<<$'#!/bin/sh\ncat >>/run/mails'
    as root install -m 666 /dev/null /run/mails
}

# bats test_tags=slow
@test "a hot GPU is told once, also across a restart, and again when it has cooled" {
    keep_mail
    # own1's sampler is stopped, and its history is made up.
    on own1 s6-svc -d -wd "$STATE/run/services/sampler"
    heat() {
        as root "$MONITOR" history put <<<"{\"node\": \"own1\", \"samples\": [{\"at\": $EPOCHSECONDS, \"seconds\": 1200,
            \"gpus\": [{\"index\": 9, \"type\": \"t4\", \"temperature\": $1}]}]}"
    }
    heat 90
    eventually 60 is_mailed "GPU 9 of own1 is hot: 90 C"
    run -1 tarn doctor --json
    equal "$(jq -r '.findings[] | select(.kind == "gpu-hot") | .machine' <<<"$output")" own1
    as root scontrol update nodename=own1 state=drain reason="loose cable"
    eventually 60 is_mailed "own1 is drained: loose cable"
    as root tarn down
    run -1 as root tarn gpus
    contains "$output" "the cluster is down"
    as root tarn up
    alert_round
    equal "$(mails "is hot") $(mails "own1 is drained: loose cable")" "1 1"
    as root scontrol update nodename=own1 state=resume
    heat 30
    eventually 60 is_mailed "GPU 9 of own1 has cooled down"
    alert_round
    equal "$(mails "GPU 9 of own1")" 2
}

# bats test_tags=slow
@test "a member's failing disk and degraded pool are told, by stand-ins for smartctl and zpool" {
    keep_mail
    on box install /dev/stdin /usr/local/sbin/zpool <<<$'#!/bin/sh\nprintf "tank\\\\t%s\\\\n" "$(cat /run/pool)"'
    on box install /dev/stdin /usr/local/sbin/smartctl <<'END'
#!/bin/sh
[ "$2" != --scan ] || exec echo '{"devices": [{"name": "/dev/sda", "type": "scsi"}]}'
echo "{\"serial_number\": \"S1\", \"smart_status\": {\"passed\": $(cat /run/disk)}}"
grep -q true /run/disk || exit 8
END
    on box sh -c 'echo DEGRADED >/run/pool; echo false >/run/disk'
    eventually 90 is_mailed "the ZFS pool tank on box is DEGRADED"
    eventually 90 is_mailed "the disk /dev/sda (serial number S1) on box is failing"
    run -1 tarn doctor
    contains "$output" "zpool status tank"
    on box sh -c 'echo ONLINE >/run/pool; echo true >/run/disk'
    eventually 90 is_mailed "the ZFS pool tank on box is no longer degraded"
    eventually 90 is_mailed "on box is no longer failing"
    equal "$(mails "on box")" 4
}

# bats test_tags=slow
@test "a real btrfs mirror that lacks a disk is told, and so is its repair" {
    grep -qw btrfs /proc/filesystems || skip "needs btrfs"
    keep_mail
    cd "$BATS_TEST_TMPDIR"
    truncate -s 300M kept lost new
    mkfs.btrfs --quiet --data raid1 --metadata raid1 kept lost
    loops=("$(losetup --find --show kept)" "$(losetup --find --show new)")
    read -r major first < <(stat -c '%Hr %Lr' "${loops[0]}")
    on box sh -ec 'mknod /dev/kept b "$0" "$1"; mknod /dev/new b "$0" "$2"; mkdir /mnt/mirror; mount -o degraded /dev/kept /mnt/mirror' \
        "$major" "$first" "$(stat -c %Lr "${loops[1]}")" || { losetup --detach "${loops[@]}" && false; }
    eventually 90 is_mailed "/mnt/mirror on box is degraded" || failed=1
    on box btrfs replace start -B 2 /dev/new /mnt/mirror || failed=1
    # The devices now go with the mount.
    losetup --detach "${loops[@]}"
    eventually 90 is_mailed "/mnt/mirror on box is no longer degraded"
    on box umount /mnt/mirror
    equal "${failed-}" ""
}

# bats test_tags=slow
@test "with PrivateData, others' GPUs are used by nobody in particular" {
    as root sh -c 'echo "slurm: {PrivateData: jobs}" >>/etc/tarn/site.yaml'
    as root tarn apply
    await_node box idle 90
    job=$(start demo2 --gpus=a6000:1)
    as demo2 sbatch -o /dev/null --gpus=a6000:3 --wrap true
    on box "$MONITOR" sample
    equal "$(gpus '.[0] | .state, .user, .job, .end')" "used null null null"
    [[ $(user tarn gpus) != *demo2* ]]
    equal "$(gpus '.[0] | .user, .job' demo2)" "demo2 $job"
}

# bats test_tags=slow
@test "a silent controller is an error at once, and a watch waits for it" {
    pause_monitors box
    as root s6-svc -d -wd "$STATE/run/services/slurmctld"
    run -1 user timeout 5 tarn gpus
    contains "$output" "Slurm's controller does not say"
    as root sh -c 'sleep 2; s6-svc -u "$0"' "$STATE/run/services/slurmctld" &
    run -124 user timeout 15 tarn gpus --watch
    wait $!
    resume_monitors box
    contains "$output" "7 GPUs"
}
