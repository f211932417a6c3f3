#!/usr/bin/env bats
# The portal without a mouse.
# bats file_tags=slow
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    { cat "$ROOT/examples/lab.yaml" && printf '%s\n' 'people: {sign_up: true}' 'storage: {home: {backup: daily}}'; } >"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
}

teardown_file() { stop_rehearsal; }

@test "a student's everyday tasks can be done with the keyboard alone, and the focus is never lost" {
    need_root
    in_chromium keyboard.js
}

@test "a leader's and an administrator's everyday tasks can be done with the keyboard alone" {
    need_root
    in_chromium keyboard-staff.js
}

@test "on every page, Tab reaches all that can be clicked, and shows where it is" {
    need_root
    in_chromium tab-order.js
}
