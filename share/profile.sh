# shellcheck shell=sh
# Written by tarn.
SCRATCH="@SCRATCH@/$(id -un)"
export SCRATCH
