# shellcheck shell=sh
# Written by tarn.
SCRATCH="@SCRATCH@/${USER:-$(id -un)}"
export SCRATCH
# shellcheck source=/dev/null
[ ! -r @ROOT@/run/places.sh ] || . @ROOT@/run/places.sh
# shellcheck source=/dev/null
[ ! -r @ROOT@/run/software/login.sh ] || . @ROOT@/run/software/login.sh
