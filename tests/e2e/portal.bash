# shellcheck shell=bash
# Shared by the portal's tests. They call it from the host, through a rehearsal's door or on loopback.
load ../e2e/helpers

JARS=$BATS_FILE_TMPDIR/jars

# For setup_file, once the rehearsal runs. It trusts the cluster's own authority, and nothing else.
find_portal() {
    mkdir -p "$JARS"
    as root rm -f /usr/sbin/sendmail
    as root cat /var/lib/tarn/cluster/portal/ca.pem >"$JARS/ca.pem"
    export CURL_CA_BUNDLE=$JARS/ca.pem
    PORTAL=$(tarn portal url | sed 's|/login/.*||')
    export PORTAL
}

# browse JAR CURL_ARGUMENT...
browse() { curl --noproxy '*' -sS --max-time 60 -b "$JARS/$1" -c "$JARS/$1" "${@:2}"; }

# sign_in USER: with a link of their own, into the jar of that name.
sign_in() {
    browse "$1" -fo /dev/null "$(as "$1" tarn portal url)"
}

# api JAR METHOD PATH [BODY [CURL_ARGUMENT...]]: prints the answer, and fails unless it is a success.
api() {
    local csrf=
    [ "$2" = GET ] || csrf=$(browse "$1" "$PORTAL/api/v1/me" | jq -r .csrf)
    browse "$1" --fail-with-body -X "$2" -H "X-Csrf-Token: $csrf" -H 'Content-Type: application/json' \
        ${4:+--data-binary "$4"} "${@:5}" "$PORTAL/api/v1$3"
}

status_of() { api "$1" "$2" "$3" "${4-}" "${@:5}" -o /dev/null -w '%{http_code}' 2>/dev/null || true; }

# api_shows JAR PATH JQ_CONDITION
api_shows() { api "$1" GET "$2" 2>/dev/null | jq -e "$3" >/dev/null; }

# mailed ADDRESS PAGE: the secret in the last link to that page.
mailed() {
    tarn outbox list --json | jq -r --arg to "$1" '.[] | select(.to == $to) | .body' | grep -oP "/$2/\K\S+" | tail -1
}

# launch JAR BODY: prints its id once it is ready.
launch() {
    local id
    id=$(api "$1" POST /launches "$2" | jq -er .id) || return
    eventually 120 api_shows "$1" /launches ".launches[] | select(.id == \"$id\") | .phase == \"ready\"" ||
        { api "$1" GET "/launches/$id/log" >&2 && return 1; }
    echo "$id"
}

# in_chromium SCRIPT ARGUMENT...: of tests/browser, in a browser that trusts the cluster's authority.
# The browser is Chromium, or Firefox with TARN_TEST_BROWSER=firefox.
in_chromium() {
    local name=${TARN_TEST_BROWSER:-chromium}
    [ -x "/usr/bin/${name/firefox/firefox-esr}" ] || skip "needs $name, which Ubuntu has only as a snap"
    local home=$BATS_TEST_TMPDIR/browser
    mkdir -p "$home/.pki/nssdb"
    [ ! -e "$JARS/ca.pem" ] || certutil -d "sql:$home/.pki/nssdb" -A -t C,, -n cluster -i "$JARS/ca.pem"
    HOME=$home TARN=$BUILD/tarn timeout 900 node "$ROOT/tests/browser/$1" "${@:2}" 3>&-
    # A script lists here the steps that this browser's driver cannot do.
    [ ! -e "$home/skipped" ] || sed "s/^/# skipped in $name: /" "$home/skipped" >&3
}

# equal_to TEXT COMMAND...: for `eventually`.
equal_to() { [ "$("${@:2}")" = "$1" ]; }
