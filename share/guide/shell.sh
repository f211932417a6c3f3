# shellcheck shell=bash
# What `tarn guide --test` types into. For each line on standard input, a socket, it runs $1/command
# and answers with the status and line of the first thing in it that failed.
tarn_papers=$1
set --

# tarn_move_in VARIABLE NAME: points it, and all that lies below it, at a directory NAME there.
tarn_move_in() {
    local old=${!1-} variable
    [[ -w $old && $old != */"$2" ]] && mkdir -p "$old/$2" || return 0
    for variable in $(compgen -e); do
        [[ ${!variable}/ != "$old"/* ]] || export "$variable=$old/$2${!variable#"$old"}"
    done
    echo "$old/$2"
}

cd || exit
while read -r _; do
    tarn_failure=
    trap 'tarn_failure=${tarn_failure:-$? ${BASH_SOURCE[0]:+$LINENO}}' ERR
    # shellcheck source=/dev/null
    . "$tarn_papers/command" <"$tarn_papers/input" >>"$tarn_papers/output" 2>&1
    trap - ERR
    echo "${tarn_failure:-0}" >&0
done
