#!/usr/bin/env bats
# The portal's pages, in Chromium.
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    { cat "$ROOT/examples/lab.yaml" && printf '%s\n' 'people: {sign_up: true}' \
        'storage: {home: {backup: daily}, scratch: {purge_after: 30d, quota: 1 TB}, project: {quota: 1 TB}}'; } >"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
}

teardown_file() { stop_rehearsal; }

@test "from sign-up through every page, light and dark, on a desk and a phone" {
    need_root
    in_chromium tour.js
}
