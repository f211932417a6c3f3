#!/usr/bin/env bats
# What the portal tells and offers a student who has limits and a booking.
# bats file_tags=slow
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'SITE'
version: 1
name: lab
nodes:
  gpu: {names: gpu1, cores: 32, memory: 256 GB, gpus: {type: l40s, count: 4}}
  dgx: {names: dgx1, cores: 32, memory: 256 GB, gpus: {type: a100, count: 2}, owner: vision}
projects:
  vision: {}
  cs101: {}
SITE
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' < <(cat "$ROOT/tests/e2e/mirror.yaml" && echo 'gpus: 1')
    tarn user add marie --project cs101 --email marie@example.org
    tarn limit set --project cs101 --each-member --gpus 1 --time 4h
    sign_in marie
}

teardown_file() { stop_rehearsal; }
setup() { need_root && cd "$BATS_TEST_TMPDIR" || return; }

teardown() {
    [ "$(id -u)" = 0 ] || return 0
    as root scancel --user=marie
    clear_queue
    for name in $(tarn reserve list --json | jq -r '.[].name'); do tarn reserve cancel "$name"; done
}

# booking_of OPTION...: starts an app, and prints its job's booking and time limit.
booking_of() {
    local id
    id=$(as marie tarn app start mirror --json "$@" | jq -er .id) || return
    as marie squeue -hj "$id" -o '%v %l'
    as marie tarn app stop "$id" >/dev/null
}

@test "a refusal of an app's time names the limit" {
    run ! api marie POST /launches '{"app": "mirror", "time": "8h"}'
    contains "$output" "time limit for a job is 4 hours"
}

@test "an app starts in the booking that it fits, and ends with it" {
    tarn reserve --name lab --gpus 3 --project cs101 --from now --for 1h
    [[ $(booking_of) == "lab 5"?:00 ]]
    [[ $(booking_of --time 3h --reservation lab) == "lab 5"?:00 ]]
    equal "$(booking_of --time 30m)" "lab 30:00"
    equal "$(booking_of --time 3h)" "(null) 3:00:00"
    equal "$(booking_of --gpus 0)" "(null) 2:00:00"
    equal "$(booking_of --reservation none)" "(null) 2:00:00"
}

@test "the overview, the app's form and the GPUs page allow for limits and bookings" {
    in_chromium own-room.js
}

@test "the overview knows that a student's GPU hours are held by a job" {
    tarn limit set --project cs101 --each-member --gpus 2 --gpu-hours 1 --per month
    eventually 90 api_shows marie '/room?projects=cs101' '.partitions[0] | .max_seconds <= 3600 and .obstacle == null'
    as marie sbatch -Q --gpus 1 -t 55 -o /dev/null --wrap 'sleep 1h'
    eventually 120 api_shows marie '/room?projects=cs101' '.partitions[0].max_seconds <= 300'
}
