#!/usr/bin/env bats
# Machines come and go. The tests run in order, on one rehearsal.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
head: {name: n1}
login: {names: door}
nodes: {n: {names: "n[1-5]", cores: 4, memory: 8 GB, gpus: 2}}
EOT
    start_rehearsal --nodes 3 "$BATS_FILE_TMPDIR/site.yaml"
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }
teardown() { clear_queue; }

has_left() { ! on "$1" test -e /var/lib/tarn/cluster; }
invite() { tarn node invite "$@" 2>/dev/null; }
key_of() { on "$1" cksum /var/lib/tarn/cluster/munge/key; }

# knock FROM TO REQUEST: a request to another machine's agent, with FROM's own key.
knock() {
    on "$1" ssh -F none -p 6816 -i /var/lib/tarn/cluster/link/key -oBatchMode=yes -oLogLevel=ERROR \
        -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null "tarn-link@$2" "${@:4}" <<<"$3"
}

@test "every machine is listed with its role, and jobs go from a login machine to all nodes" {
    equal "$(tarn node list --json | jq -c '[.[] | [.name, .role, .state]] | .[:5]')" \
        '[["door","login","joined"],["n1","head,node","idle"],["n2","node","idle"],["n3","node","idle"],["n4","node","not live"]]'
    contains "$(user tarn node list)" 10.77.0.2
    equal "$(tarn rehearse exec --on door --user demo1 -- srun -N3 hostname | sort | xargs)" "n1 n2 n3"
    run -1 on door pgrep slurmd
    tarn doctor
}

@test "with no DNS, every name in a job is a cluster address, and never 127.0.1.1" {
    run -0 user srun -Q -w n2 bash -c 'getent ahostsv4 $(hostname) n1 n3 door | cut -d" " -f1 | uniq | xargs'
    equal "$output" "10.77.0.2 10.77.0.1 10.77.0.3 10.77.0.4"
}

@test "a rehearsal says that it runs without WireGuard, and srun keeps to the ports that it would carry" {
    equal "$(tarn status --json | jq -r '.limits[] | select(.name == "encryption") | "\(.state): \(.detail)"')" \
        "not enforced: a rehearsal runs without WireGuard"
    port=$(user srun printenv SLURM_SRUN_COMM_PORT)
    ((port >= 61000 && port <= 64999))
}

@test "a drained node finishes its jobs and takes no more, until it is resumed" {
    job=$(occupy -w n2)
    await_state "$job" RUNNING
    tarn node drain --reason 'the "fan"; $(reboot) State=IDLE' N2
    equal "$(node_field n2 state)|$(node_field n2 reason)" 'draining|the "fan"; $(reboot) State=IDLE'
    waiting=$(submit -w n2 --wrap true)
    tick n2
    equal "$(field "$job" state) $(field "$waiting" state)" "RUNNING PENDING"
    tarn node resume n2
    await_state "$waiting" COMPLETED
    run -1 tarn node drain n22
    contains "$output" "did you mean 'n2'?"
    run -1 tarn node drain door
    contains "$output" "door is a login machine"
    run -1 user tarn node drain n2
    contains "$output" "needs root"
    run -1 on n2 tarn node invite
    contains "$output" "on the head, n1"
}

@test "a node is removed only when idle; it stops, and is left as it was found" {
    job=$(occupy -w n3)
    await_state "$job" RUNNING
    run -1 tarn node remove n3
    contains "$output" "1 job ($job)"
    clear_queue
    run -1 tarn node remove n1
    contains "$output" "n1 is the head"
    tarn node remove --dry-run n3
    node_is n3 idle
    on n3 cp /var/lib/tarn/cluster/link/key /root/old-key
    tarn node remove n3
    eventually 30 has_left n3
    equal "$(on n3 cat /etc/hosts | xargs)" "127.0.0.1 localhost 127.0.1.1 n3"
    equal "$(on n3 ss -Hltn)$(on n3 findmnt /home)$(on n3 getent passwd demo1)" ""
    run -2 on n2 getent hosts n3
    run -255 on n3 ssh -F none -p 6816 -i /root/old-key -oStrictHostKeyChecking=no tarn-link@10.77.0.1
    contains "$output" "Permission denied (publickey)"
    equal "$(user srun -N2 hostname | sort | xargs)" "n1 n2"
}

@test "an invitation that is damaged, expired or for another head is named, and changes nothing" {
    line=$(invite)
    run -1 paste_on n3 "${line:0:200} | tarn join"
    contains "$output" "cut short"
    run -1 on n3 tarn join hello
    contains "$output" "no invitation"
    run -1 tarn rehearse exec --on n3 --user demo1 -- true
    contains "$output" "n3 has no user 'demo1'; a machine has root, and while it is a member"
    brief=$(invite --expires 1s)
    sleep 2
    run -1 paste_on n3 "$brief"
    contains "$output" expired
    # The same invitation, with n2's key where the head's should be.
    IFS=, read -r prefix address expires _ secret _ <<<"$(invite --json | jq -r '.[0].invitation')"
    body=$prefix,$address,$expires,$(on n2 cut -d' ' -f2 /var/lib/tarn/cluster/link/key.pub),$secret
    run -1 on n3 tarn join "$body,$(printf %s "$body" | sha256sum | cut -c1-8)"
    contains "$output" "host key differs"
    run -2 tarn node invite --expires 90
    contains "$output" "has no unit"
    has_left n3
}

@test "a wrong clock, another Slurm and an unknown host name are each named before anything changes" {
    line=$(invite)
    run -1 paste_on n3 "${line/tarn join/faketime -f +10m tarn join}"
    [[ $output =~ clock\ is\ (10m|9m5.s)\ ahead ]] || { echo "$output" && false; }
    for release in 25.05 22.05; do
        pretend_slurm n3 $release.1
        run -1 paste_on n3 "$line"
        contains "$output" "Slurm $release cannot work with the head's"
    done
    true_slurm n3
    run -1 paste_on n3 "${line/tarn join/unshare --uts sh -c \'hostname stranger; tarn join\'}"
    contains "$output" "  stranger:"
    contains "$output" "gpus: {count: 2}"
    run -1 paste_on n3 "${line/tarn join/unshare --uts sh -c \'hostname n2; tarn join\'}"
    contains "$output" "n2 has already joined"
    on n3 touch /etc/slurm/slurm.conf
    run -1 paste_on n3 "$line"
    contains "$output" "tarn init --from /etc/slurm/slurm.conf"
    on n3 rm /etc/slurm/slurm.conf
    has_left n3
}

# bats test_tags=slow
@test "a machine with too few GPUs joins, is told so, and takes jobs once it has them" {
    on n3 mv /dev/nvidia1 /dev/unplugged
    line=$(invite)
    run -0 paste_on n3 "$line --dry-run"
    contains "$output" "only 1 of the 2 GPUs"
    has_left n3
    job=$(occupy -N2)
    await_state "$job" RUNNING
    # As a mail program would wrap it.
    run -0 on n3 tarn join < <(fold -w 70 <<<"$line" | sed 's/$/\r/')
    contains "$output" "only 1 of the 2 GPUs"
    contains "$(node_field n3 reason)" "only 1 of the 2 GPUs"
    on n3 mv /dev/unplugged /dev/nvidia1
    await_node n3 idle 60
    equal "$(user srun -N3 -c1 --gres=gpu:2 hostname | sort | xargs) $(field "$job" state)" "n1 n2 n3 RUNNING"
    run -1 paste_on n3 "$(invite)"
    contains "$output" "already n3"
    on n3 tarn down
    run -1 paste_on n3 "$line"
    contains "$output" "already been used"
    on n3 tarn up
}

@test "a machine's key gets it nothing but its own requests, and users cannot reach the agent" {
    contains "$(knock n2 n1 '{"verb": "fetch", "args": {"digest": ""}}')" '"bundle"'
    contains "$(knock n2 n1 '{"verb": "fetch", "args": {"digest": 7}}')" "'digest' must be text"
    contains "$(knock n2 n1 '{"verb": "leave", "args": {}}')" "takes no request 'leave' from a member"
    contains "$(knock n2 n1 'id' id)" malformed
    contains "$(knock n2 n1 '{"verb": "adopt", "args": {"people": [{"name": "daemon", "uid": 1500}]}}')" \
        "the head's system has it"
    run -255 knock n2 door '{"verb": "leave", "args": {}}'
    contains "$output" "Permission denied (publickey)"
    run ! user env "PATH=$CARRIED" s6-sudo /var/lib/tarn/cluster/run/steward/socket member n2 10.77.0.2
    contains "$output" "Permission denied"
    contains "$(as root env "PATH=$CARRIED" s6-sudo /var/lib/tarn/cluster/run/steward/socket member n2 10.77.0.2 </dev/null)" "only tarn's sshd"
    contains "$(tarn logs agent)" "warning: refused 'leave' for member n2 at"
    secret=$(as root base64 -w0 /var/lib/tarn/cluster/munge/key)
    equal "$(user grep -rlsF -e "$secret" -e 'PRIVATE KEY' /var/lib/tarn --exclude=tarn --exclude='tarn-*' || true)" ""
}

# bats test_tags=slow
@test "a new key reaches every machine under a running job, also one that was off or cut off" {
    job=$(submit -N2 -w n1,n2 --wrap 'until [ -e go ]; do sleep 0.2; done; srun hostname')
    await_state "$job" RUNNING
    old=$(key_of n1)
    on n3 tarn down
    # Its monitor would fetch the new key by itself.
    for service in monitor sshd; do on door s6-svc -d -wd "/var/lib/tarn/cluster/run/services/$service"; done
    run -0 tarn key rotate
    contains "$output" "door,n3 did not answer"
    [ "$(key_of n1)" != "$old" ]
    equal "$(key_of n2) $(key_of door)" "$(key_of n1) $old"
    on n3 tarn up
    on door touch -d '-2 min' /var/lib/tarn/cluster/run/heard
    tick door
    equal "$(key_of n3) $(key_of door)" "$(key_of n1) $(key_of n1)"
    user touch go
    await_state "$job" COMPLETED
    equal "$(output_of "$job" | sort | xargs)" "n1 n2"
    equal "$(user srun -N3 hostname | wc -l)" 3
    tarn doctor
}

# bats test_tags=slow
@test "a node that comes back with another address is found there, and so is the head" {
    on n3 tarn down
    on n3 bash -c 'ip address del 10.77.0.3/16 dev eth0; ip address add 10.77.0.99/16 dev eth0'
    on n3 tarn up
    tick n1
    equal "$(node_field n3 address) $(on n2 getent hosts n3 | xargs)" "10.77.0.99 10.77.0.99 n3"
    on n1 bash -c 'ip address del 10.77.0.1/16 dev eth0; ip address add 10.77.0.98/16 dev eth0'
    tick n1
    equal "$(on door getent hosts n1 | xargs)" "10.77.0.98 n1"
    equal "$(user srun -N3 hostname | wc -l)" 3
}

# bats test_tags=slow
@test "a node starts although the controller misses its first call" {
    on n3 tarn down
    on n1 pkill -STOP -x slurmctld
    on n3 tarn up 3>&- &
    sleep 15
    on n1 pkill -CONT -x slurmctld
    wait $!
    equal "$(user srun -w n3 hostname)" n3
}

# bats test_tags=slow
@test "nodes reboot in turn, each when its jobs have ended (a restart of its services stands in)" {
    boot_of() { on "$1" cat /var/lib/tarn/cluster/run/supervisor 2>/dev/null; }
    rebooted() { tick n1 && [ "$(boot_of "$1")" != "$2" ] && node_is "$1" idle; }
    second=$(boot_of n2) third=$(boot_of n3)
    job=$(occupy -w n2)
    await_state "$job" RUNNING
    run -1 tarn node reboot 'n[2-3]'
    contains "$output" --when-idle
    tarn node reboot --when-idle 'n[2-3]'
    tick n1
    equal "$(node_field n2 state) $(node_field n3 state) $(field "$job" state)" "draining idle RUNNING"
    equal "$(boot_of n2) $(boot_of n3)" "$second $third"
    user scancel "$job"
    eventually 60 rebooted n2 "$second"
    eventually 60 rebooted n3 "$third"
    equal "$(user srun -N3 hostname | wc -l)" 3
}
