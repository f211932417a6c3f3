#!/usr/bin/env bats
# docs/tutorial.md, typed from its own text by an administrator with sudo, on two fresh guests with stand-in GPUs.
# shellcheck disable=SC2016 # guests expand their own variables
load guests

PAGE=$ROOT/docs/tutorial.md

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    exec </dev/null
    guests start head 1 bookworm amd64 2 2048 2
    guests start node 2 bookworm amd64 2 2048 2
    provide head node
    for name in head node; do
        guest $name sh -ec 'apt-get install -qq --no-install-recommends sudo; useradd --create-home --shell /bin/bash alice
            echo "alice ALL=NOPASSWD: ALL" >/etc/sudoers.d/alice'
        guest $name install /dev/stdin /usr/bin/nvidia-smi <<<$'#!/bin/sh\necho "GPU 0: a stand-in"'
    done
}

teardown_file() { stop_guests; }
setup() { need_root && exec </dev/null; }
teardown() { [ "$(id -u)" != 0 ] || explain_failure head node; }

# type_in NUMBER: that block of commands, on the head.
type_in() { TARN_GUEST_TIMEOUT=1800 user bash -exc "$(blocks "$PAGE" sh "$1")" 2>&1; }

@test "one machine is shared" {
    run -0 type_in 1
    grep -qx head <<<"$output"
}

@test "people are added" {
    user ssh-keygen -qt ed25519 -N '' -f ada
    contains "$(type_in 2)" https://
    equal "$(user ssh -i ada -o StrictHostKeyChecking=accept-new -o LogLevel=ERROR ada@localhost srun id -un)" ada
}

@test "rules are applied, and the guide's test passes" {
    blocks "$PAGE" yaml | user tee -a site.yaml
    contains "$(type_in 3)" " 0 failed, 0 skipped"
}

@test "a second machine joins" {
    guest_as node alice tarn init | sed '1,/^nodes:/d' | user tee lines
    user sed -i '/^nodes:/r lines' site.yaml
    run -0 type_in 4
    TARN_GUEST_TIMEOUT=1800 guest_as node alice sh -c "$(grep '^ *echo tarn1' <<<"$output")"
    guest node tarn adopt
    await 60 node_is node idle
    contains "$(type_in 5)" $'\nnode'
}
