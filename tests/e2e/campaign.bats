#!/usr/bin/env bats
load campaign

# bats test_tags=slow
@test "a short fault campaign loses nothing" {
    campaign 1 5 kill_every_daemon kill_apply kill_import kill_purge fill_local
}

# bats test_tags=slow
@test "faults in limits, projects, GPUs, endpoints, containers, moves of files and the history lose nothing" {
    campaign 1 8 kill_limit kill_rename fail_gpu kill_endpoint kill_pull kill_move kill_share kill_sample
}
