#!/usr/bin/env bats
# Machines and services stop answering, and tarn has to notice and say so. Each machine has a mail
# server on its own loopback, which shows who sent a message.
# shellcheck disable=SC2016 # the machines expand their own variables
load portal

CLUSTER=/var/lib/tarn/cluster

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
nodes: {n: {names: "n[1-3]", cores: 4, memory: 8 GB, gpus: 2}}
EOT
    start_rehearsal --nodes 3 "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    start_mail_server head
    as root sh -c 'umask 077; echo s3cret >/etc/tarn/password; echo http://127.0.0.1:8025/hook >/etc/tarn/webhook'
    change_site '$amail: {relay: "localhost:2587", tls: true, user: cluster, password_file: /etc/tarn/password, webhook: /etc/tarn/webhook, administrators: staff@example.org}'
}
teardown_file() { stop_rehearsal; }
setup() {
    need_root
    check_now
    as root truncate -s 0 /tmp/post.log
}

start_mail_server() {
    on "$1" tee /tmp/post.py <"$BATS_TEST_DIRNAME/post.py" >/dev/null
    on "$1" sh -ec 'cd /tmp; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem 2>/dev/null
        cat certificate.pem >>/etc/ssl/certs/ca-certificates.crt
        setsid --fork /usr/bin/python3 post.py post.log certificate.pem key.pem </dev/null >post.out 2>&1'
    eventually 60 on "$1" test -e /tmp/post.log
}

# recipients MACHINE WORDS: of each message from that machine that has those words.
recipients() { on "$1" cat /tmp/post.log | jq -r --arg words "$2" 'select(.body | contains($words)) | .to' | sort | xargs; }
told_once() { [ "$(recipients "${2:-head}" "$1")" = "/hook staff@example.org" ]; }
check_now() { as root /var/lib/tarn/cluster/run/etc/tarn-monitor alerts; }

# signal_service MACHINE SERVICE S6_OPTION...
signal_service() { on "$1" s6-svc "${@:3}" "$CLUSTER/run/services/$2"; }
cut_off() { on "$1" nft 'add table inet cut; add chain inet cut in {type filter hook input priority -500;}; add rule inet cut in iifname eth0 drop'; }
reconnect() { on "$1" nft delete table inet cut; }
reason_is() { [ "$(node_field "$1" reason)" = "$2" ]; }

# bats test_tags=slow
@test "a node that is cut off or hangs is drained within a minute, keeps its job, and resumes; another's drain stays" {
    job=$(occupy -w n1 --gpus=1)
    await_state "$job" RUNNING
    tarn node drain --reason "new fan" n3
    as root sh -c "setsid --fork flock $CLUSTER sh -c 'touch /tmp/locked; timeout 300 sh -c \"while test -e /tmp/locked; do sleep 1; done\"' >/dev/null 2>&1"
    eventually 30 as root test -e /tmp/locked
    cut_off n1
    signal_service n2 slurmd -p
    signal_service n3 slurmd -d
    eventually 60 reason_is n1 "tarn: not responding"
    eventually 60 reason_is n2 "tarn: not responding"
    eventually 60 reason_is n3 "new fan (not responding)"
    equal "$(tarn node list --json | jq -c '[.[] | select(.role == "node") | [.state, .reason]]' | tr -d '*')" \
        '[["draining","tarn: not responding"],["drained","tarn: not responding"],["drained","new fan (not responding)"]]'
    run -1 user tarn status
    contains "$output" "is degraded"
    equal "$(grep -c 'not responding' <<<"$output")" 3
    eventually 30 api_shows nobody /status '.state == "degraded" and .gpus[0].free == 0
        and (.services[1] | .not_responding == ["n1", "n2", "n3"] and (.detail | contains("n[1-3] are not responding")))'
    browse nobody -f "$PORTAL/metrics" | grep -x 'tarn_nodes_not_responding 3'
    waiting=$(submit --gpus=1 --wrap true)
    check_now
    told_once "n1 is drained: tarn: not responding"
    field_is "$waiting" state PENDING

    as root rm /tmp/locked
    reconnect n1
    signal_service n3 slurmd -u
    as root /var/lib/tarn/cluster/run/etc/tarn-monitor probe-nodes
    run -1 tarn doctor --json
    equal "$(jq -r '.findings[] | select(.kind == "not-responding") | .machine' <<<"$output")" n2
    signal_service n2 slurmd -c
    await_state "$waiting" COMPLETED
    await_node n2 idle
    equal "$(field "$job" state) $(field "$job" restartcnt)" "RUNNING 0"
    equal "$(node_field n3 state) $(node_field n3 reason)" "drained new fan"
    tarn node resume n3
    clear_queue
}

# bats test_tags=slow
@test "nodes that Slurm has given up on come back when they answer again" {
    cut_off n1
    eventually 60 reason_is n1 "tarn: not responding"
    signal_service head node-probe -p
    cut_off n2
    set_timeout() { as root sh -ec 'sed -i "s/^SlurmdTimeout=.*/SlurmdTimeout=$0/" "$1"; scontrol reconfigure' "$1" "$CLUSTER/run/etc/slurm.conf"; }
    set_timeout 10
    has_timed_out() { [[ $(as root sinfo -hn n1 -o %E) == *": Not responding" ]]; }
    eventually 120 has_timed_out
    reason_is n1 "tarn: not responding"
    eventually 120 reason_is n2 "Not responding"
    set_timeout 900
    # The controller asks every node to register when it starts, and must have given that up.
    sleep 25
    reconnect n1
    reconnect n2
    signal_service head node-probe -c
    await_node n1 idle
    await_node n2 idle
}

@test "an alert goes out once with the store gone, the site file broken and no room for tarn's notes" {
    as root sh -ec "cd $CLUSTER; cp site.yaml /tmp/site.yaml; echo 'nodes: [' >site.yaml; mv store/store.db store/away
        touch run/alerts.json; mount --bind -o ro run/alerts.json run/alerts.json"
    as root scontrol update nodename=n2 state=drain reason="new cable"
    run -0 check_now
    contains "$output" "site.yaml, does not load"
    contains "$output" "(accountd) on head fails"
    check_now
    told_once "n2 is drained: new cable"
    as root test -s /run/tarn-alerts.json
    as root sh -ec "cd $CLUSTER; cp /tmp/site.yaml site.yaml; mv store/away store/store.db; umount run/alerts.json"
    check_now
    told_once "n2 is drained: new cable"
    as root test ! -e /run/tarn-alerts.json
    tarn node resume n2
}

@test "an alert that the relay refuses waits in the outbox" {
    as root sh -c 'echo wrong >/etc/tarn/password'
    tick head
    tarn node drain --reason "new disk" n1
    check_now
    check_now
    equal "$(recipients head "new disk")" /hook
    equal "$(tarn outbox list --json | jq -r '.[] | select(.subject == "[lab] n1 is drained: new disk") | .to')" staff@example.org
    tarn outbox clear
    as root sh -c 'echo s3cret >/etc/tarn/password'
    tarn node resume n1
    tick head
}

# bats test_tags=slow
@test "the monitor alone reports a dead or hung controller, accounting and gate, and a broken site file or record" {
    for case in "slurmctld -d -u (slurmctld) on head is down" "slurmctld -p -c (slurmctld) on head does not answer" \
        "mariadb -p -c (slurmdbd) on head does not answer" "accountd -p -c (accountd) on head fails"; do
        read -r service stop start words <<<"$case"
        signal_service head "$service" "$stop"
        eventually 120 told_once "$words"
        signal_service head "$service" "$start"
        eventually 60 eval '[[ $(check_now) != *"($service)"* ]]'
    done
    for file in site.yaml machine.json; do
        as root sh -ec "cd $CLUSTER; cp $file /tmp/good; echo '[' >$file"
        eventually 90 told_once "$file"
        as root cp /tmp/good "$CLUSTER/$file"
    done
    eventually 90 tarn doctor
}

# bats test_tags=slow
@test "when the head is gone, the first machine that is left says so, and no other" {
    for machine in n1 n2 n3; do start_mail_server "$machine"; done
    read -r first second third < <(as root jq -r '.members[1:][].name' "$CLUSTER/machine.json" | xargs)
    cut_off "$first"
    on "$first" s6-svc -d "$CLUSTER/run/services/alerts"
    cut_off head
    eventually 120 told_once "the head, head, does not answer $second" "$second"
    for machine in "$third" "$second"; do on "$machine" /var/lib/tarn/cluster/run/etc/tarn-monitor alerts; done
    told_once "the head" "$second"
    equal "$(recipients "$third" "the head")" ""
    reconnect head
    reconnect "$first"
    on "$first" s6-svc -u "$CLUSTER/run/services/alerts"
    eventually 120 tarn doctor
}
