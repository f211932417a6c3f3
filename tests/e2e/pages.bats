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

@test "each form stores what each of its controls was set to, also after a reload" {
    need_root
    in_chromium forms.js
}

@test "a newcomer finds a project that was listed in the portal, and asks to join it without a code" {
    need_root
    in_chromium finding.js
}

@test "typed text survives links, Back, another template, a failed call and the end of a sign-in" {
    need_root
    in_chromium drafts.js
}

@test "a chart leaves a gap, gives its values and zooms, by mouse, keyboard and touch" {
    need_root
    in_chromium charts.js
}

@test "every form and control of the portal has a browser test" {
    node "$ROOT/tests/browser/coverage.js"
}
