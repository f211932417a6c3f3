#!/usr/bin/env bats
# Active tests of GPUs, on real Slurm. libcuda is a stand-in that computes on the host; see tests/gpu/stand-ins/libcuda.c.
# shellcheck disable=SC2016 # the nodes expand their own variables
# bats file_tags=slow
load helpers

setup_file() {
    "$ROOT/tests/gpu/stand-ins/build-libraries" "$BATS_FILE_TMPDIR"
    [ "$(id -u)" = 0 ] || return 0
    echo '{version: 1, name: lab, nodes: {n1: {cores: 4, memory: 8 GB, gpus: 3}}}' >"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    as root rm -f /usr/sbin/sendmail
}

teardown_file() { stop_rehearsal; }
teardown() { [[ ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || echo "${output-}"; }

# load_with WORDS: what tarn-gpu-test says of a GPU of which the stand-in is told that.
load_with() {
    echo "$1" >"$BATS_TEST_TMPDIR/GPU-a"
    STAND_IN_CUDA_DIR=$BATS_TEST_TMPDIR LD_LIBRARY_PATH=$BATS_FILE_TMPDIR timeout 60 "$BUILD/tarn-gpu-test" GPU-a 1
}

give_cuda() {
    on n1 sh -ec 'mkdir -p /run/cuda; cat >/run/cuda/new; cp /run/cuda/new "$0.new"; mv "$0.new" "$0"' \
        "/usr/lib/$(cc -dumpmachine)/libcuda.so.1" <"$BATS_FILE_TMPDIR/libcuda.so.1"
}

# make_gpus WORDS...: tells the stand-in what is amiss with each GPU.
make_gpus() { on n1 sh -c 'n=0; for words; do echo "$words" >/run/cuda/GPU-declared-$n; n=$((n + 1)); done' sh "$@"; }
kept_states() { tarn doctor --json | jq -r '[.gpu_tests[0].gpus[]?.state] | join(" ")'; }
kept_are() { [ "$(kept_states)" = "$1" ]; }
is_paused() { on n1 test -e "/run/cuda/GPU-declared-$1.paused"; }
is_released() { [[ $(as root scontrol show reservation) != *tarn.hold* ]]; }

@test "the load finds a wrong bit, and tells that from a failure of its own" {
    equal "$(load_with sound | jq -c .)" \
        '{"gigaflops":1000,"celsius":60,"megahertz":1980,"tested_bytes":8388608,"gigabytes_per_second":2000}'
    contains "$(load_with arithmetic | jq -r .wrong)" "thread 777 computed"
    equal "$(load_with memory | jq -r .wrong)" "its memory changed the bits 00000100 near word 776"
    equal "$(load_with integrated | jq .tested_bytes)" $((4 << 20))
    for case in 'exclusive:cannot open the GPU: CUDA_ERROR_DEVICE_UNAVAILABLE' "no-jit:cannot compile the test: the stand-in's" \
        'full:too little of its memory is free' 'lazy:misses an error'; do
        contains "$(load_with "${case%%:*}" | jq -r '.wrong // .failure')" "${case#*:}"
    done
    echo 0x44 >"$BATS_TEST_TMPDIR/throttle-1"
    equal "$(load_with sound | jq -r .throttling)" heat
    run -2 "$BUILD/tarn-gpu-test" 0,1 0
    contains "$output" "tarn-gpu-test UUID"
}

@test "a rehearsal says that its GPUs cannot be tested" {
    need_root
    run -0 tarn node test n1
    contains "$output" "n1: GPU 2 was skipped: a rehearsal's stand-in GPU cannot be tested"
    equal "${lines[-1]}" "No GPU was tested. 3 skipped."
    equal "$(tarn node test all)" "$output"
    contains "$(tarn node gpu list all)" n1
    equal "$(tarn node gpu list all)" "$(tarn node gpu list)"
    equal "$(kept_states)" ""
    run -1 user tarn node test n1
    contains "$output" "root"
}

@test "a node that has started tests itself, and a busy GPU is left alone while new jobs wait" {
    need_root
    give_cuda
    tick n1
    eventually 60 kept_are "passed passed passed"
    running=$(occupy --gpus=1 -c 1 --mem=1G)
    await_state "$running" RUNNING
    make_gpus arithmetic pause sound
    tarn node test n1 >"$BATS_TEST_TMPDIR/printed" &
    eventually 30 is_paused 1
    run -0 occupy --gpus=1 -c 1 --mem=1G
    waiting=$output
    [[ $waiting =~ ^[0-9]+$ ]]
    eventually 30 bash -c "[[ \$('$BUILD/tarn' rehearse exec -- squeue -hj $waiting -o %r) != None ]]"
    equal "$(field "$waiting" state)" PENDING
    [[ $(user tarn reserve list) != *tarn.hold* ]]
    make_gpus arithmetic sound sound
    wait $!
    await_state "$waiting" RUNNING
    equal "$(field "$running" state)" RUNNING
    contains "$(<"$BATS_TEST_TMPDIR/printed")" "n1: GPU 0 was skipped: it is busy with job $running"
    contains "$(<"$BATS_TEST_TMPDIR/printed")" "2 GPUs tested: 2 passed. 1 skipped."
    clear_queue
}

@test "a slow GPU alerts with its figures, also on a drained node, which stays drained" {
    need_root
    give_cuda
    make_gpus sound slow sound
    tarn node drain --reason fans n1
    run -0 tarn node test n1
    slow="GPU 1 was slow in its test: 0.5 TFLOP/s and 1000 GB/s, where its siblings reach 1.0 and 2000"
    contains "$output" "$slow"
    equal "$(node_field n1 reason)" fans
    tarn node resume n1
    run -1 tarn doctor
    contains "$output" "n1: $slow"
    contains "$output" "3 GPUs tested: 2 passed, 1 slow."
    is_alerted() { tick n1 >/dev/null && [[ $(as root /var/lib/tarn/cluster/run/etc/tarn-monitor alerts) == *"on n1, $slow"* ]]; }
    eventually 120 is_alerted
}

@test "after a reboot the GPUs are tested before a waiting job gets one" {
    need_root
    give_cuda
    make_gpus pause sound sound
    on n1 tarn down
    job=$(occupy --gpus=3 -c 1 --mem=1G)
    on n1 tarn up
    eventually 40 is_paused 0
    sleep 3
    equal "$(field "$job" state)" PENDING
    make_gpus sound sound sound
    await_state "$job" RUNNING
    equal "$(kept_states)" "passed passed passed"
    clear_queue
}

@test "only a GPU's own wrong results disable it, and it can be tested again" {
    need_root
    give_cuda
    make_gpus arithmetic arithmetic crash
    run -1 tarn node test n1
    contains "$output" "GPU 1 gave wrong results in a test that may be at fault: thread 777"
    contains "$output" "GPU 2 could not be tested"
    make_gpus pause memory sound
    tarn node test n1 >"$BATS_TEST_TMPDIR/printed" &
    eventually 30 is_paused 0
    jobs=$(for _ in 1 2 3; do occupy --gpus=1 -c 1 --mem=1G; done)
    make_gpus sound memory sound
    status=0
    wait $! || status=$?
    equal "$status" 1
    contains "$(<"$BATS_TEST_TMPDIR/printed")" \
        "n1: GPU 1 gave wrong results: its memory changed the bits 00000100 near word 776; it is disabled now"
    two_run() { tick n1 >/dev/null && [ "$(user squeue -h -t R | wc -l)" = 2 ]; }
    eventually 60 two_run
    equal "$(for job in $jobs; do field "$job" restartcnt; done | xargs)" "0 0 0"
    make_gpus sound sound sound
    run -0 tarn node test n1
    contains "$output" "n1: GPU 1 passed its test; it stays disabled"
    contains "$output" "1 GPU tested: 1 passed. 2 skipped."
    is_released
}
