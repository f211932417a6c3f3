# shellcheck shell=bash
# Images, and Debian's docker-registry, for the tests of containers.

# ann's password is "open sesame".
# shellcheck disable=SC2016 # a bcrypt hash
REGISTRY_USERS='ann:$2b$04$0BLmyUCnQ7vQGP0Ro3MoIOe6AyBIVF6b8gzNP58ClhyE7jSP3quwS'

# copy_programs TREE PROGRAM...: puts those programs of this machine in TREE, with their libraries.
copy_programs() {
    local tree=$1 file
    shift
    mkdir -p "$tree"/{etc,usr/{bin,lib,lib64}}
    for file in bin lib lib64; do ln -sfn "usr/$file" "$tree/$file"; done
    for file in $(type -P "$@"); do cp "$file" "$tree/usr/bin"; done
    # shellcheck disable=SC2046 # a list of paths
    for file in $(ldd $(type -P "$@") | grep -o '[[:space:]]/[^ ]*' | sort -u); do
        [ -e "$tree$file" ] || install -D "$file" "$tree$file"
    done
}

# make_base TREE: a small system, whose file /etc/mark says "base".
make_base() {
    PATH=/usr/bin:/bin copy_programs "$1" bash cat chown env id ls mkdir printenv readlink sleep touch
    ln -s bash "$1/usr/bin/sh"
    echo base >"$1/etc/mark"
    printf '#!/bin/sh\nexport ENTERED=$1; shift; exec "$@"\n' >"$1/usr/bin/enter"
    chmod +x "$1/usr/bin/enter"
}
# shellcheck disable=SC2034 # the tests use it
BASE_CONFIG='{"Env": ["PATH=/usr/bin", "COLOUR=of the image"], "WorkingDir": "/work", "Entrypoint": ["enter", "by the door"]}'

# registry_script DIRECTORY ADDRESS [VARIABLE=VALUE...]: prints a script that starts a registry in the background.
# Its log is DIRECTORY/log, and its process id is in DIRECTORY/pid. Registries with one parent directory share their images.
registry_script() {
    cat <<END
mkdir -p $1; cd $1
echo '$REGISTRY_USERS' >users
echo '{version: 0.1, storage: {filesystem: {rootdirectory: ../images}}, http: {addr: "$2"}, log: {level: error}}' >config.yml
env ${*:3} setsid docker-registry serve config.yml </dev/null >log 2>&1 3>&- &
echo \$! >pid
END
}
# shellcheck disable=SC2034 # the tests use it
WITH_LOGIN='REGISTRY_AUTH=htpasswd REGISTRY_AUTH_HTPASSWD_REALM=test REGISTRY_AUTH_HTPASSWD_PATH=users'

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

# push_outside NAME:TAG CONFIG LAYER...: the layers are below /srv on the machine outside.
push_outside() { on outside /srv/push "$@"; }

# start_outside_registries MACHINE...: in a rehearsal, open.example.net and private.example.net:5000, which those machines trust.
# Both have the image base:1. It leaves files in the current directory.
start_outside_registries() {
    local machine tls
    make_base base
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example.net -days 2 \
        -addext 'subjectAltName=DNS:*.example.net' -keyout key -out certificate 2>/dev/null
    cp "$ROOT/tests/e2e/make-image" .
    printf '#!/bin/sh\ncd /srv && exec /usr/bin/python3 make-image https://open.example.net "$@"\n' | install /dev/stdin push
    tar -c base key certificate make-image push | on outside tar -C /srv -x
    for machine in outside "$@"; do on "$machine" sh -c 'cat >>/etc/ssl/certs/ca-certificates.crt' <certificate; done
    tls='REGISTRY_HTTP_TLS_CERTIFICATE=/srv/certificate REGISTRY_HTTP_TLS_KEY=/srv/key'
    registry_script /srv/open :443 "$tls" | on outside sh
    registry_script /srv/private :5000 "$tls" "$WITH_LOGIN" | on outside sh
    eventually 30 on outside curl -s -o /dev/null https://private.example.net:5000/v2/
    eventually 30 on outside curl -s -o /dev/null https://open.example.net/v2/
    push_outside base:1 "$BASE_CONFIG" base
}
