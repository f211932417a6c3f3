#!/usr/bin/env bats
# Sampling and the history. n1 has a rehearsal's plain stand-in GPUs, and n2 gets a stand-in for NVIDIA's library.
# shellcheck disable=SC2016 # jq and the machines expand their own variables
load helpers

STATE=/var/lib/tarn/cluster
MONITOR=$STATE/run/etc/tarn-monitor

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  n1:
    cores: 8
    memory: 16 GB
    gpus:
      - {type: a30, count: 1, memory: 24 GB, mig: 2x2g.12gb}
      - {type: l40s, count: 2, memory: 48 GB}
END
    [ "${TAGS-}" = '!slow' ] || echo '  n2: {cores: 4, memory: 8 GB, gpus: {type: h100, count: 2}}' >>"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

sample() { on "$1" "$MONITOR" sample; }
steer() { on "$1" sh -c 'echo "$0" >/run/tarn-stand-in-gpus.json' "$2"; }

# ask REQUEST ARGUMENTS FILTER: as root on the head.
ask() { as root "$MONITOR" history "$1" <<<"$2" | jq -c "$3"; }

# ask_as USER REQUEST ARGUMENTS: from n1, through its relay. It prints the whole reply.
ask_as() {
    tarn rehearse exec --on n1 --user "$1" -- python3 -c 'import socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
link.sendall(sys.argv[2].encode())
link.shutdown(socket.SHUT_WR)
print(link.makefile().read())' "$STATE/run/gate/socket" "{\"format\": 1, \"verb\": \"history $2\", \"args\": $3}"
}

count_errors() { ask totals "{\"kind\": \"gpu\", \"edges\": [0, $((EPOCHSECONDS + 86400))]}" '[.[] | select(.node == "n1").periods[0].corrected] | add'; }
has_errors() { sample n1 && [ "$(count_errors)" = "$1" ]; }

@test "a node's samples reach the head, labelled as stand-ins, and any user reads them on any machine" {
    has_reported() { [ "$(ask latest '{}' '.nodes | has("n1")')" = true ]; }
    eventually 60 has_reported
    sample n1
    steer n1 '{"2": {"busy": 97, "temperature": 91, "corrected_total": 12, "power": null}}'
    sleep 1
    sample n1
    sample head
    latest=$(ask_as demo1 latest '{}' | jq .result)
    equal "$(jq -c '.nodes.n1 | [.stand_in, .stale, .memory > 0, .cpu >= 0, .disks["/"].size > 0]' <<<"$latest")" '[true,false,true,true,true]'
    equal "$(jq -c '[.nodes.n1.gpus[] | [.index, .type, .busy, .temperature, .power]]' <<<"$latest")" \
        '[[0,"a30",0,30,50],[1,"l40s",0,30,50],[2,"l40s",97,91,null]]'
    equal "$(jq -c '[.cluster.waiting, .cluster.gpus_out, .areas.home.size > 0]' <<<"$latest")" '[0,0,true]'
    equal "$(ask series "{\"kind\": \"gpu\", \"node\": \"n1\", \"name\": \"2\", \"from\": $((EPOCHSECONDS - 600))}" \
        '.series[0] | [.stand_in, .values.busy[0], (.values.temperature_peak | max)]')" '[true,null,91]'
    equal "$(count_errors)" 12
    contains "$(ask_as demo1 put '{"node": "n1", "samples": []}')" "only an administrator"
}

@test "a job's GPUs are known after it has ended, to its owner and to administrators alone" {
    short=$(user srun -Q -w n1 --gpus=l40s:2 printenv SLURM_JOB_ID)
    eventually 30 has_ended "$short"
    sample n1
    equal "$(ask_as demo1 job "{\"job\": $short}" | jq -c '[.result.gpus[] | [.node, .gpu, .user, .running, .shared]]')" \
        '[["n1",1,"demo1",false,false],["n1",2,"demo1",false,false]]'
    equal "$(ask_as demo2 job "{\"job\": $short}" | jq -c '.result | [.gpus, .series]')" '[[],[]]'
    equal "$(ask_as demo2 jobs '{}' | jq -c .result)" '[]'
    equal "$(ask jobs '{"node": "n1"}' length)" 2
}

@test "a drain is an event and time out of service" {
    as root scontrol update nodename=n1 state=drain reason="new fan"
    sleep 1
    sample head
    equal "$(ask latest '{}' .cluster.gpus_out)" 3
    as root scontrol update nodename=n1 state=resume
    sample head
    equal "$(ask events '{"node": "n1"}' '.[:2] | map([.kind, .text])')" '[["resume","it is back in service"],["drain","new fan"]]'
    equal "$(ask outages '{"node": "n1"}' '.[-1] | [.ongoing, .reason, .gpus.a30, .gpus.l40s]')" '[false,"new fan",1,2]'
}

# bats test_tags=slow
@test "a slice's job has its whole GPU as a shared one, and the queue's figures count tasks and only real waits" {
    job=$(occupy -w n1 --gres=gpu:a30_2g.12gb:1)
    held=$(occupy --hold --array=1-5)
    await_state "$job" RUNNING
    sleep 2
    sample n1
    sample head
    equal "$(ask job "{\"job\": $job}" '[.gpus[] | [.gpu, .user, .running, .shared]]')" '[[0,"demo1",true,true]]'
    equal "$(ask latest '{}' '.cluster | [.running, .waiting, .wait_longest, .gpus, .gpus_allocated]')" '[1,5,0,5,0.5]'
    user scancel "$held"
    occupy -w n1 --gres=gpu:a30_2g.12gb:2
    sleep 3
    sample head
    equal "$(ask latest '{}' '.cluster | [.waiting, .wait_longest >= 2, .wait_mean == .wait_longest]')" '[1,true,true]'
    clear_queue
    sample n1
    equal "$(ask job "{\"job\": $job}" '[.gpus[].running]')" '[false]'
}

# bats test_tags=slow
@test "a disabled GPU is out of service, and its placeholder is no job" {
    job=$(occupy -w n1 --gpus=l40s:1)
    await_state "$job" RUNNING
    as root tarn node gpu disable n1 2 --reason "it rattles"
    is_out() { sample head && [ "$(ask latest '{}' '.cluster | [.running, .gpus_out, .gpus_allocated]')" = '[1,1,1]' ]; }
    eventually 60 is_out
    equal "$(ask events '{"node": "n1"}' 'map(select(.kind == "disabled") | [.gpu, .text])')" '[[2,"it rattles"]]'
    as root tarn node gpu enable n1 2
    clear_queue
    is_back() { sample head && [ "$(ask events '{"node": "n1"}' 'any(.kind == "enabled" and .gpu == 2)')" = true ]; }
    eventually 90 is_back
}

# bats test_tags=slow
@test "the driver's readings are sampled, nothing keeps it open, and one that hangs leaves a gap and is not asked again" {
    "$ROOT/tests/gpu/stand-ins/build-libraries" "$BATS_TEST_TMPDIR"
    give_nvml n2 from-zero
    on n2 sh -c 'cd "/usr/lib/$(cc -dumpmachine)"; cat >new.so; mv new.so libnvidia-ml.so.1' <"$BATS_TEST_TMPDIR/libnvidia-ml.so.1"
    on n2 sh -c 'mkdir /run/cuda; echo 0x40 >/run/cuda/throttle-1; echo "0 2048 80" >/run/nvml/claims/1'
    sample n2
    equal "$(ask latest '{}' '[.nodes.n2.gpus[] | [.busy, .memory, .power, .temperature, .temperature_limit, .throttled, .capped]]')" \
        '[[80,2147483648,250,60,89,0,100],[0,0,250,91,89,100,0]]'
    is_closed() { ! on n2 sh -c 'grep -qs libnvidia-ml /proc/[0-9]*/maps'; }
    eventually 10 is_closed
    pause_monitors n2
    on n2 s6-svc -d -wd "$STATE/run/services/sampler"
    # This is the lock that a probe keeps while it is stuck in the driver.
    contains "$(on n2 flock "$STATE/samples/gpus.lock" "$MONITOR" sample)" "the NVIDIA driver hangs"
    equal "$(ask latest '{}' '.nodes.n2 | [.memory > 0, .gpus[].busy]')" '[true,null,null]'
    resume_monitors n2
}

# bats test_tags=slow
@test "samples wait while the head is away, doctor says so, and none is lost or counted twice" {
    before=$(count_errors)
    pause_monitors n1
    as root s6-svc -d -wd "$STATE/run/services/sshd"
    on n1 bash -c 'for total in $(seq 13 142); do echo "{\"2\": {\"corrected_total\": $total}}" >/run/tarn-stand-in-gpus.json; "$0" sample; done' "$MONITOR" >/dev/null
    equal "$(count_errors)" "$before"
    contains "$(on n1 tarn doctor || true)" "samples do not reach the history"
    as root s6-svc -u -wu "$STATE/run/services/sshd"
    resume_monitors n1
    eventually 60 has_errors 142
    equal "$(sample n1)" ""
    equal "$(count_errors)" 142
}

# bats test_tags=slow
@test "a restored head has its history, and gets from the nodes what came after the backup" {
    ask put '{"node": "retired", "samples": [{"at": 1700006400, "seconds": 86400, "cpu": 40}]}' .
    as root tarn head backup
    steer n1 '{"2": {"corrected_total": 200}}'
    sample n1
    equal "$(count_errors)" 200
    as root sh -ec 'cp /var/lib/tarn/backups/latest.tar.gz /tmp/backup; tarn down; rm -r /var/lib/tarn/cluster; tarn head restore /tmp/backup'
    equal "$(ask totals '{"kind": "node", "edges": [1699920000, 1700006400]}' '.[] | select(.node == "retired").periods')" '[{"covered":86400,"cpu":40}]'
    eventually 60 has_errors 200
}

# bats test_tags=slow
@test "doctor finds a damaged history, a backup does without it, and a new one has the nodes' last day" {
    as root sh -c 'rm -f "$0"-*; head -c 8192 /dev/urandom >"$0"' "$STATE/history/history.db"
    contains "$(as root tarn doctor || true)" "the history of figures cannot be read"
    as root tarn head backup
    as root sh -c 'mv "$0"* /tmp' "$STATE/history/history.db"
    eventually 60 has_errors 200
}

# bats test_tags=slow
@test "Slurm's PrivateData hides the history from users" {
    job=$(occupy -w n1 --gpus=l40s:1)
    await_state "$job" RUNNING
    shows_job() { sample n1 && [ "$(ask_as demo2 latest '{}' | jq '.result.nodes.n1.gpus[].jobs[]?')" = "$job" ]; }
    eventually 30 shows_job
    change_site '$a slurm: {PrivateData: [jobs, events]}'
    equal "$(ask_as demo2 latest '{}' | jq '.result.nodes.n1.gpus[].jobs[]?')" ""
    contains "$(ask_as demo1 events '{}')" "only to administrators"
    equal "$(ask_as demo1 latest '{}' | jq '.result.nodes | has("n1")')" true
    change_site 's/jobs, events/nodes/'
    contains "$(ask_as demo1 latest '{}')" "only to administrators"
    equal "$(ask latest '{}' '.nodes | has("n1")')" true
}

# bats test_tags=slow
@test "each Xid is an event of its GPU once, and only one that needs a reset counts as an error" {
    on n1 tee -a /dev/kmsg <<'END'
4,700,1,-;NVRM: Xid (PCI:0000:02:00): 13, pid=7
4,701,1,-;NVRM: Xid (PCI:0000:03:00): 48, pid=7
4,702,1,-;NVRM: Xid (PCI:0000:03:00): 48, pid=7
END
    sample n1
    sample n1
    equal "$(ask events '{"node": "n1"}' 'map(select(.kind == "xid") | [.gpu, .text])')" \
        '[[2,"Xid 48 at PCI:0000:03:00: a double-bit ECC error"],[1,"Xid 13 at PCI:0000:02:00: it needs no reset"]]'
    equal "$(ask totals "{\"kind\": \"gpu\", \"edges\": [0, $((EPOCHSECONDS + 86400))]}" '[.[] | select(.node == "n1").periods[0].xids]')" '[0,0,2]'
    equal "$(ask latest '{}' '[.nodes.n1.gpus[].last_xid]')" '[0,13,48]'
}
