# shellcheck shell=bash
# The rehearsal for campaign.py. The head's state and logs, and n1's local disk, are small file systems.
load ../e2e/serve
load ../e2e/containers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
login: {names: login1}
nodes: {n: {names: "n[1-2]", cores: 8, memory: 16 GB, gpus: 2}}
storage: {home: {backup: daily}, scratch: {purge_after: 60d}, project: {}}
network: {internet: allow-list, allow: [open.example.net]}
backup: {repository: /scratch/.vault}
slurm: {KillWait: 5}
END
    start_rehearsal_with 'truncate -s 500M state.img; mkfs.ext4 -q state.img
        mount --mkdir -o loop state.img machines/head/state; rm state.img
        mount --mkdir -t tmpfs -o size=100M,mode=700 log machines/head/state/cluster/log
        mount --mkdir -t tmpfs -o size=100M local machines/n1/local' "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    give_server
    cd "$BATS_FILE_TMPDIR" && start_outside_registries head n1 n2
    # A stand-in for a mail server: the purge moves nothing until its warnings are delivered.
    as root sh -c 'cat >/usr/sbin/sendmail && chmod 755 /usr/sbin/sendmail' <<<$'#!/bin/sh\ncat >/dev/null'
    TOKEN=$(user tarn portal token add campaign)
    export TOKEN
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

# campaign SEED COUNT [FAULT...]
campaign() {
    timeout $((300 + 120 * $2)) python3 "$ROOT/tests/e2e/campaign.py" "$BUILD/tarn" "$@" 3>&- | tee "$BATS_TEST_TMPDIR/said"
    tail -1 "$BATS_TEST_TMPDIR/said" | tee >(sed 's/^/# /' >&3) |
        jq -en --argjson count "$2" 'input | .healed + ."with a remedy" == $count and .jobs >= $count and .files > 0'
}
