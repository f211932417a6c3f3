#!/usr/bin/env bats
# TARN_SEED chooses other faults.
load ../e2e/campaign

@test "200 faults lose nothing" {
    campaign "${TARN_SEED:-2}" 200
}
