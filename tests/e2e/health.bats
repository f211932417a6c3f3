#!/usr/bin/env bats
# Things break. NVML, the kernel's log and the GPUs' device nodes are stand-ins.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
nodes: {n: {names: "n[1-2]", cores: 4, memory: 8 GB, gpus: 2}}
EOT
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    [ "$(id -u)" = 0 ] || return 0
    give_nvml n1 from-zero
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

# diagnosed MACHINE KIND WORDS: doctor exits 1, with that finding and a remedy.
diagnosed() {
    run -1 tarn doctor --json
    contains "$(jq -r --arg machine "$1" --arg kind "$2" \
        '.findings[] | select(.machine == $machine and .kind == $kind and (.remedy | length > 10)) | .what' <<<"$output")" "$3"
}

# found MACHINE KIND WORDS BREAK REPAIR
found() {
    on "$1" bash -ec "$4"
    diagnosed "$@"
    on "$1" bash -ec "$5"
    tarn doctor
}

# drains KIND WORDS BREAK REPAIR: n1 also drains with those words, and then resumes by itself.
drains() {
    on n1 bash -ec "$3"
    tick n1
    await_node n1 drained 5
    contains "$(node_field n1 reason)" "$2"
    diagnosed n1 "$1" "$2"
    on n1 bash -ec "$4"
    tick n1
    await_node n1 idle 5
    tarn doctor
}

@test "a sound cluster has no findings" {
    run -0 tarn doctor
    equal "${lines[-1]}" "3 machines examined, 0 findings."
    equal "$(on n1 tarn doctor | tail -n 1)" "1 machine examined, 0 findings."
    run -1 user tarn doctor
    contains "$output" "needs root"
}

# costs_one INDEX WORDS BREAK REPAIR: that GPU of n1 is disabled with those words, until its fault clears.
costs_one() {
    on n1 bash -ec "$3"
    diagnosed n1 gpu-disabled "GPU $1 is out of service: $2"
    on n1 bash -ec "$4"
    equal "$(on n1 tarn doctor --json | jq '[.findings[] | select(.kind == "gpu-disabled")] | length')" 0
}

@test "a lost GPU, ECC errors and a bad memory row each disable that GPU until they clear" {
    # With a job on it, the node keeps its layout.
    job=$(occupy -w n1 -c1)
    await_state "$job" RUNNING
    costs_one 1 "it does not answer" 'echo 1 >/run/nvml/lost' 'rm /run/nvml/lost'
    costs_one 1 "it has uncorrected ECC" 'echo 2 >/run/nvml/ecc' 'rm /run/nvml/ecc'
    costs_one 0 "it needs a reset" 'echo 1 >/run/nvml/remap' 'rm /run/nvml/remap'
    is_well() { tick n1 && tarn doctor; }
    eventually 40 is_well
}

# bats test_tags=slow
@test "so do the driver's usual faults" {
    drains gpu-driver "is not loaded" 'echo 9 >/run/nvml/init' 'rm /run/nvml/init'
    drains gpu-driver "was updated" 'echo 18 >/run/nvml/init' 'rm /run/nvml/init'
    drains gpu-driver "hangs or crashes" 'echo 1 >/run/nvml/crash' 'rm /run/nvml/crash'
    drains gpu-uvm "nvidia-uvm is not loaded" 'rm /dev/nvidia-uvm' 'touch /dev/nvidia-uvm'
    drains gpu-fabric-manager "Fabric Manager is not running" 'touch /dev/nvidia-nvswitch0' \
        'cp /bin/sleep /usr/bin/nv-fabricmanager; setsid -f nv-fabricmanager 900 &>/dev/null'
    on n1 rm /dev/nvidia-nvswitch0
    found n2 gpu-driver "is not installed" 'mkdir /dev/away; mv /dev/nvidia? /dev/away' 'mv /dev/away/* /dev; /var/lib/tarn/cluster/run/etc/tarn-hook-helper check-health'
}

@test "an Xid error that needs a reboot drains until it is forgiven; a program's own does not" {
    on n1 tee /dev/kmsg <<<"4,700,1,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=7, name=python, MMU Fault"
    tick n1
    node_is n1 idle
    on n1 tee -a /dev/kmsg <<<"4,701,2,-;NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', GPU has fallen off the bus."
    tick n1
    on n1 cp /dev/null /dev/kmsg
    tick n1
    equal "$(node_field n1 reason)" "tarn: the GPU at PCI:0000:3b:00 reported Xid 79: it fell off the bus"
    tarn node resume n1
    tick n1
    node_is n1 idle
}

@test "a full local disk drains" {
    drains disk "is full" 'mount -t tmpfs -o size=1m,mode=755 none /var/tmp/tarn; ! cp /dev/zero /var/tmp/tarn/f' \
        'umount /var/tmp/tarn'
}

# bats test_tags=slow
@test "a node whose mount is missing takes no job: the job runs later, and the mount comes back" {
    pause_monitors n2
    on n2 umount /scratch
    job=$(submit -w n2 --wrap 'findmnt -no target /scratch')
    await_node n2 drained
    equal "$(node_field n2 reason)" "tarn: /scratch is not mounted"
    await_state "$job" PENDING
    diagnosed n2 mount "/scratch is not mounted"
    resume_monitors n2
    await_state "$job" COMPLETED 60
    equal "$(output_of "$job" | grep -v '^slurm')" /scratch
}

# bats test_tags=slow
@test "the monitor alone drains and resumes, and leaves an administrator's drain as it is" {
    on n1 bash -c 'echo 9 >/run/nvml/init'
    tarn node drain --reason mine n2
    on n2 mount -t tmpfs -o ro,mode=755 none /var/tmp/tarn
    tick n2
    await_node n1 drained 45
    on n1 rm /run/nvml/init
    on n2 umount /var/tmp/tarn
    tick n2
    await_node n1 idle
    equal "$(node_field n2 reason)" mine
    diagnosed n2 node "drained, mine"
    tarn node resume n2
}

@test "a Prolog error just after slurmd has started is lifted, and a second one stays" {
    on n2 sh -c 'touch /var/lib/tarn/cluster/run/services/slurmd/pid'
    as root scontrol update node=n2 state=drain reason='Prolog error'
    tick n2
    await_node n2 idle 5
    as root scontrol update node=n2 state=drain reason='Prolog error'
    tick n2
    equal "$(node_field n2 state) $(node_field n2 reason)" "drained Prolog error"
    tarn node resume n2
}

@test "the account slurm comes back on a node, where purging the system's Slurm deletes it" {
    on n1 userdel slurm
    tick n1
    equal "$(user srun -w n1 id -u slurm)" 64030
}

@test "a controller that has saved its state in the future is restarted, once" {
    before=$(on head pgrep -xo slurmctld)
    on head touch -d '2 hours' /var/lib/tarn/cluster/controller/trigger_state
    is_new() { tick head && on head scontrol ping && [ "$(on head pgrep -xo slurmctld)" != "$before" ]; }
    eventually 30 is_new
    equal "$(on head find /var/lib/tarn/cluster/controller/trigger_state -newermt '1 minute')" ""
    user srun true
}

@test "doctor finds a GPU process outside a job, and not one inside" {
    job=$(submit -w n1 --gpus=1 --wrap 'echo $$; sleep 600')
    eventually 30 user test -s "slurm-$job.out"
    output_of "$job" | on n1 tee /run/nvml/pid0
    tarn rehearse exec --on n1 --user demo2 -- bash -c 'setsid -f sleep 300 &>/dev/null'
    found n1 gpu-stray "(sleep) of demo2 uses GPU 1" 'pgrep -u demo2 >/run/nvml/pid1' 'pkill -u demo2; rm /run/nvml/pid1'
}

@test "doctor names who can get round Slurm through Docker (a stand-in socket)" {
    found n2 containers "demo1 can get round Slurm" \
        'groupadd -f docker; install -m 660 -g docker /dev/null /run/docker.sock; gpasswd -M demo1 docker' 'gpasswd -M "" docker'
    found n2 containers "everyone can" 'chmod 666 /run/docker.sock' 'rm /run/docker.sock'
}

# bats test_tags=slow
@test "doctor finds broken services, names, keys, accounts and partitions, and its remedies work" {
    services=/var/lib/tarn/cluster/run/services
    found n2 service "munged is down" "s6-svc -d -wd $services/munged" 'tarn up'
    found head service "slurmdbd is down" "s6-svc -d -wd $services/slurmdbd" 'tarn up'
    found n2 unreachable "does not answer on port 6816" "s6-svc -d -wd $services/sshd" 'tarn up'
    found n2 names "/etc/hosts" 'echo 127.0.1.1 n2 >/etc/hosts' 'tarn up'
    found n2 behind "does not have the head's" 'echo old >/var/lib/tarn/cluster/link/digest' 'tarn up'
    found n2 slurm-conf "in place of" 'touch /etc/slurm/slurm.conf' 'rm /etc/slurm/slurm.conf'
    found n2 people "demo1 is unknown" 'sed -i.bak s/systemd// /etc/nsswitch.conf' 'mv /etc/nsswitch.conf{.bak,}'
    found head key "lets others use it" 'chmod 644 /var/lib/tarn/cluster/munge/key' 'tarn key rotate'
    found head partition "main starts no jobs" 'scontrol update partition=main state=down' 'scontrol update PartitionName=main State=UP'
    pretend_slurm n2 99.01.0
    found n2 release "Slurm 99.01 cannot work" true 'umount /usr/local/lib/tarn/share/slurm-version'
    equal "$(user srun -N2 hostname | wc -l)" 2
}
