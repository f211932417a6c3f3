#!/usr/bin/env bats
# The portal as people use it who have no terminal: a newcomer, a teacher and an administrator.
# bats file_tags=slow
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {n: {names: n1, cores: 8, memory: 16 GB, gpus: {type: a100, count: 2}}}
projects: [red, blue]
people: {sign_up: true}
scheduling: {max_gpus_per_user: 1, partitions: {short: {default: true, max_time: 1h}, long: {max_time: 2d}}}
storage: {home: {backup: daily}, scratch: {purge_after: 30d, quota: 10 GB}, project: {quota: 20 GB}, class: {quota: 5 GB}}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

@test "jobs, apps and refusals offer a link or a button, and name no flag, command or code" {
    in_chromium advice.js
}

@test "a newcomer answers a question, a teacher enrols a class, and a second factor is removed" {
    in_chromium people.js
}

@test "large arrays, long logs, moves, purged names, a cut network and an app's folder" {
    in_chromium chores.js
}
