#!/usr/bin/env bats
# The portal's API, as its users and as the wrong ones.
# shellcheck disable=SC2016 # jobs and jq expand their own variables
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {n: {names: n1, cores: 8, memory: 8 GB, gpus: {type: a100, count: 2}}}
projects: [red, blue]
people: {sign_up: true, administrators: [demo1]}
scheduling: {partitions: {main: {default: true, max_time: 4h}, theirs: {accounts: [blue]}}}
storage: {home: {backup: daily}, scratch: {purge_after: 30d, quota: 10 GB}, project: {quota: 20 GB}, class: {quota: 5 GB}}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
    for who in demo1 demo2 root; do sign_in $who; done
}

teardown_file() { stop_rehearsal; }
setup() { need_root && cd "$BATS_TEST_TMPDIR" || return; }
teardown() { clear_queue; }

job_is() { api_shows "$1" "/jobs?id=$2" ".jobs[0].state == \"$3\""; }
password() { api "$1" POST /auth/sign-in "$(jq -n '$ARGS.named' --arg user "$2" --arg password "$3" --arg code "${4-}")"; }

@test "a link signs in once, and the page needs nothing from elsewhere" {
    link=$(user tarn portal url)
    run -0 browse once -i "$link"
    [[ ${output,,} =~ set-cookie:\ __host-tarn[^$'\n']*httponly\;\ samesite=lax\;\ secure ]]
    equal "$(api once GET /me | jq -r .user)" demo1
    equal "$(browse again -o /dev/null -w '%{http_code}' "$link")" 403
    equal "$(status_of again GET /me)" 401
    contains "$(browse once -I "$PORTAL/jobs")" "default-src 'none'; script-src 'self'"
    run -1 as demo2 tarn portal url --user demo1
    contains "$output" "only root gets a link"
    api once POST /auth/sign-out
    equal "$(status_of once GET /me)" 401
    equal "$(as root sh -c 'ps -o user= -C tarn-portal,tarn-session; pgrep -fu root "^nginx: worker"' | grep -c '^root\|^[0-9]')" 0
    run -1 bash -c 'ldd "$0" | grep microhttpd' "$BUILD/tarn"
}

@test "a change needs the CSRF token and the portal's own origin, and a personal token needs neither" {
    equal "$(browse demo2 -o /dev/null -w '%{http_code}' -X POST "$PORTAL/api/v1/files/folder?path=made")" 403
    equal "$(status_of demo2 POST '/files/folder?path=made' '' -H 'Origin: https://localhost:1')" 403
    equal "$(status_of demo2 GET /me '' -H 'Origin: null')" 403
    equal "$(browse nobody -o /dev/null -w '%{http_code}' -d '{"user": "demo2"}' "$PORTAL/api/v1/auth/sign-in")" 403
    run -1 as demo2 test -e made
    token=$(as demo2 tarn portal token add laptop)
    browse nobody -fX POST -H "Authorization: Bearer $token" "$PORTAL/api/v1/files/folder?path=made"
    equal "$(as demo2 stat -c %U made)" demo2
    id=$(api demo2 GET /me/tokens | jq '.result[0].id')
    equal "$(status_of demo1 DELETE "/me/tokens/$id")" 404
    api demo2 DELETE "/me/tokens/$id"
    equal "$(status_of nobody GET /me '' -H "Authorization: Bearer $token")" 401
    head -c 17M /dev/zero >big
    equal "$(status_of demo2 PUT '/files/content?path=big' @big)" 413
}

@test "a crowd waits for accountd and storaged, and nobody is turned away" {
    for number in $(seq 1000 1299); do
        printf 'next\nurl %s\nnoproxy *\nmax-time 60\noutput /dev/null\nwrite-out "%%{http_code}\\n"\n' "$PORTAL/api/v1/me"
        echo "header \"Authorization: Bearer $(printf %032d "$number")\""
    done | tail -n +2 >crowd
    equal "$(curl --no-progress-meter -Z --parallel-max 300 -K crowd | sort | uniq -c | xargs)" "300 401"
    equal "$(api demo2 POST '/nodes/n[1-100]/resume' '' -Z --parallel-max 100 -o 'answer#1' -w '%{http_code}\n' 2>/dev/null | sort -u)" 403
}

@test "a newcomer signs up, is approved, and loses the portal on being disabled" {
    code=$(api root POST /projects/red/code | jq -r .result.code)
    api new POST /auth/sign-up '{"name": "Ada Byron", "email": "ada@example.org"}'
    token=$(mailed ada@example.org signup)
    run ! api new POST /auth/confirm "{\"token\": \"$token\", \"password\": \"short\"}"
    contains "$output" "a password has from 10 to 256 characters"
    api new POST /auth/confirm "{\"token\": \"$token\", \"password\": \"Tall green ladder\"}"
    api new POST /auth/join "{\"token\": \"$token\", \"project\": \"red\", \"code\": \"$code\"}"
    run ! password new ada@example.org 'Tall green ladder'
    contains "$output" "your request to join red is still waiting"
    run ! password new ada@example.org "Another long phrase"
    contains "$output" "the name or the password is wrong"
    id=$(api root GET '/requests?pending=1' | jq '.result[0].id')
    equal "$(status_of demo2 POST "/requests/$id/approve")" 404
    api root POST "/requests/$id/approve"
    run ! password new ada@example.org 'tall green ladder'
    contains "$output" "the name or the password is wrong"
    password new ADA@example.org 'Tall green ladder'
    name=$(api new GET /me | jq -r .user)
    equal "$(api new GET /files | jq -r .path)" "/home/$name"
    contains "$(as root sqlite3 /var/lib/tarn/cluster/store/store.db 'SELECT password_hash FROM people')" '$argon2id$'
    api demo1 POST "/users/$name/disable"
    equal "$(status_of new GET /files)" 401
    run ! password new "$name" 'Tall green ladder'
    contains "$output" "the name or the password is wrong"
    api demo1 POST "/users/$name/enable"
    equal "$(status_of new GET /me)" 401
}

@test "a reset by mail works once and keeps the second factor, and guessing is cut short" {
    tarn user add bo --email bo@example.org
    api bo POST /auth/confirm "{\"token\": \"$(mailed bo@example.org signup)\", \"password\": \"first of them\"}"
    password bo bo 'first of them'
    secret=$(api bo POST /me/totp | jq -r .result.secret)
    equal "$(status_of bo POST /me/totp/confirm '{"code": "wrong"}')" 400
    spare=$(api bo POST /me/totp/confirm "{\"code\": \"$(oathtool --totp -b "$secret")\"}" | jq -r '.result.recovery_codes[0]')
    contains "$(api bo DELETE /me/totp || true)" "give a code from your app"
    contains "$(api bo DELETE /me/totp '{"code": "000000"}' || true)" "that code is wrong"
    equal "$(api guest POST /auth/forgotten '{"email": "bo@example.org"}')" \
        "$(api guest POST /auth/forgotten '{"email": "xx@example.org"}' | sed s/xx@/bo@/)"
    reset="{\"secret\": \"$(mailed bo@example.org reset)\", \"password\": \"second of them\"}"
    api guest POST /auth/reset "$reset"
    run ! api guest POST /auth/reset "$reset"
    contains "$output" "that link was used before"
    equal "$(status_of bo GET /me)" 401
    equal "$(password bo bo 'second of them')" '{"second_factor":{"enrolled":true}}'
    run ! password bo bo 'second of them' 000000
    contains "$output" "that code is wrong"
    equal "$(status_of bo GET /me)" 401
    password bo bo 'second of them' "$spare"
    api bo GET /me
    for _ in {1..10}; do equal "$(status_of guest POST /auth/sign-in '{"user": "bo", "password": "guess"}')" 401; done
    equal "$(status_of guest POST /auth/sign-in '{"user": "bo", "password": "second of them"}')" 429
}

@test "a sudoer's session needs a link of their own, and root's has no files" {
    tarn user add su2 --email su2@example.org
    api su2 POST /auth/confirm "{\"token\": \"$(mailed su2@example.org signup)\", \"password\": \"first of them\"}"
    as root sh -c 'echo "su2 ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/su2'
    password su2 su2 'first of them'
    run ! api su2 POST /terminals
    contains "$output" "tarn portal url"
    sign_in su2
    api su2 GET /files
    as root rm /etc/sudoers.d/su2
    equal "$(status_of root GET /files)" 403
    equal "$(status_of root POST /terminals)" 403
}

@test "jobs: check, submit, list, why, log, use, resubmit and cancel, each for its owner alone" {
    equal "$(api demo2 POST /check '{"script": "#!/bin/bash\n#SBATCH -p man\n"}' | jq -c '.findings[0] | [.line, .severity]')" '[2,"error"]'
    run ! api demo2 POST /jobs '{"script": "#!/bin/bash\n#SBATCH --gpus=3\n"}'
    contains "$output" "3 GPUs"
    id=$(api demo2 POST /jobs "$(jq -n '$ARGS.named' --arg directory /scratch/demo2 --arg arguments "'a b'" \
        --arg options $'--gpus=1 -J "<b>|x\ny"' --arg script $'#!/bin/bash\r\necho "$1 $SCRATCH"; type -t module; timeout 600 yes >/dev/null')" | jq -r .id)
    eventually 30 job_is demo2 "$id" RUNNING
    equal "$(api demo2 GET "/jobs?id=$id" | jq -c '.jobs[] | [.name, .gpus]')" '["<b>|x\ny",1]'
    eventually 30 api_shows demo2 /nodes '[.nodes[0].used_gpus, .gpus[0].free] == [1, 1]'
    eventually 30 api_shows demo2 "/jobs/$id/log" '.text == "a b /scratch/demo2\nfunction\n"'
    eventually 90 api_shows demo2 "/jobs/$id/use" 'any(.cpu[]; .millicores > 10 and .bytes > 0)'
    equal "$(api demo1 GET "/jobs?id=$id" | jq .total)" 0
    equal "$(status_of demo2 GET '/jobs?all=1')" 403
    for route in '' /log /use /script; do equal "$(status_of demo1 GET "/jobs/$id$route")" 404; done
    equal "$(status_of demo1 DELETE "/jobs/$id")" 404
    api demo2 DELETE "/jobs/$id"
    eventually 30 api_shows demo2 "/jobs/$id" 'any(.findings[]; .text | contains("cancelled by demo2"))'
    api_shows demo2 /history '.jobs[0].state == "CANCELLED"'
    [[ $(user sacct --batch-script -j "$id" 2>&1) != *timeout* ]]

    as demo2 sh -c 'printf "#!/bin/bash\necho \$1 \$SLURM_CPUS_PER_TASK\n" >twice.sh'
    id=$(as demo2 sbatch --parsable --wait -c2 twice.sh word)
    eventually 30 api_shows demo2 "/jobs/$id/script" .directory
    api demo2 POST /jobs "$(api demo2 GET "/jobs/$id/script")" | tee answer
    again=$(jq -er .id answer)
    eventually 30 api_shows demo2 "/jobs/$again/log" '.text == "word 2\n"'
}

@test "files: any name, an edit that has gone stale, an upload that goes on, a folder, and nobody else's" {
    odd=box/%FF%0A%3Cb%3E%2B.html
    api demo2 POST '/files/folder?path=box'
    version=$(api demo2 PUT "/files/content?path=$odd" '<script>alert(1)</script>' | jq -r .version)
    equal "$(api demo2 GET '/files?path=box' | jq -r '.entries[].path')" "/home/demo2/$odd"
    run -0 api demo2 GET "/files/content?path=$odd" '' -i
    for header in 'content-type: application/octet-stream' 'content-disposition: attachment' nosniff 'policy: sandbox'; do contains "${output,,}" "$header"; done
    equal "$(status_of demo2 PUT "/files/content?path=$odd" other)" 409
    as demo2 sh -c 'chmod 750 box/*'
    api demo2 PUT "/files/content?path=$odd&version=$version" second
    equal "$(status_of demo2 PUT "/files/content?path=$odd&version=$version" third)" 409
    equal "$(as demo2 sh -c 'stat -c %a box/*; cat box/*')" $'750\nsecond'
    as demo2 sh -ec 'echo the old text >grades; chmod 600 grades; setfacl -m u:demo1:r grades; setfattr -n user.term -v 2 grades; ln grades twin'
    before=$(as demo2 sh -c 'getfacl grades; getfattr -d grades')
    api demo2 PUT '/files/content?path=grades&overwrite=1' new
    equal "$(as demo2 sh -c 'getfacl grades; getfattr -d grades')" "$before"
    equal "$(as demo2 sh -c 'cat twin; rm grades twin; ls -A | grep -c tarn-upload')" new0

    head -c 3M /dev/urandom >whole
    split -b 2M whole piece-
    query="path=box/data&key=k&size=$((3 << 20))"
    equal "$(status_of demo2 PATCH "/uploads?$query&offset=$((2 << 20))" @piece-ab)" 409
    api demo2 PATCH "/uploads?$query&offset=0" @piece-aa
    run -1 as demo2 test -e box/data
    as root pkill -KILL -x 'tarn-portal|tarn-session'
    eventually 30 api_shows demo2 "/uploads?$query" ".offset == $((2 << 20))"
    api demo2 PATCH "/uploads?$query&offset=$((2 << 20))" @piece-ab
    as demo2 sh -c 'touch box/closed; chmod 0 box/closed; mkfifo box/pipe'
    api demo2 GET '/files/content?path=box' >box.zip
    unzip -p box.zip box/data | cmp - whole
    equal "$(unzip -p box.zip LEFT-OUT.txt | sort | xargs)" "box/closed box/pipe"
    equal "$(status_of demo2 GET '/files/content?path=box/pipe')" 400
    api demo2 GET '/files/content?path=box/data' '' -r $((2 << 20))- | cmp - piece-ab

    for call in 'GET /files' 'GET /files/content' 'GET /files/text' 'PUT /files/content' 'PATCH /uploads' 'POST /files/folder' 'DELETE /files'; do
        equal "$call $(status_of demo1 "${call% *}" "${call#* }?path=/home/demo2/box/data")" "$call 403"
    done
    equal "$(status_of demo1 POST '/files/move?path=/home/demo2/box&to=mine')" 403
    equal "$(status_of demo2 DELETE '/files?path=~')" 403
    equal "$(status_of demo2 POST "/files/move?path=box/data&to=$odd")" 409
    tarn backup
    api demo2 DELETE '/files?path=box'
    run ! api demo1 POST '/files/restore?path=/home/demo2/box/data&to=taken'
    contains "$output" "no backup has it, or you could not have read it"
    api demo2 POST '/files/restore?path=box/data'
    api demo2 GET '/files/content?path=box/data' | cmp - whole
}

@test "a terminal is the user's own login, with its caps" {
    id=$(api demo2 POST /terminals '{"columns": 101}' | jq .id)
    api demo2 PATCH "/terminals/$id" $'echo "<$(id -un) $SCRATCH $(stty size) $(grep -c login- /proc/self/cgroup)>"\n'
    eventually 30 api_shows demo2 "/terminals/$id" '.data | @base64d | test("<demo2 /scratch/demo2 24 101 [1-9]>")'
    equal "$(status_of demo1 GET "/terminals/$id")" 404
    api demo2 PATCH "/terminals/$id" $'exit\n'
    eventually 30 api_shows demo2 "/terminals/$id" .ended
}

@test "leaders and administrators have their tools, and others do not" {
    printf '\xef\xbb\xbfName;Email\r\nCy Dunn;cy@example.org\r\n' >roster
    for call in 'POST /nodes/n1/drain' 'POST /nodes/n1/resume' 'POST /incidents' 'POST /incidents/1' 'POST /incidents/1/resolve' \
        'GET /audit' 'POST /users' 'POST /users/demo1/disable' 'POST /users/demo1/enable' 'POST /projects' 'GET /projects/blue/members' \
        'POST /users/demo1/ends' 'POST /retirements' 'GET /handovers' 'POST /projects/red/'{archive,ends} \
        'POST /projects/red/'{code,budget,members} 'DELETE /projects/red/members/demo1'; do
        equal "$call $(status_of demo2 "${call% *}" "${call#* }")" "$call 403"
    done
    equal "$(status_of demo2 PUT /projects/red/roster @roster)" 403
    api demo1 POST /projects '{"project": "class1", "leader": "demo2"}'
    equal "$(api demo2 PUT '/projects/class1/roster?dry_run=1' @roster | jq -r '.result[].change')" created
    equal "$(api demo2 GET /projects/class1/members | jq '.result | length')" 1
    api demo2 PUT /projects/class1/roster @roster
    equal "$(api demo2 GET /projects/class1/members | jq '.result | length')" 2
    eventually 60 api_shows demo2 '/files?path=~' .writable
    api root POST /projects/class1/budget '{"hours": 12.5, "per": "month"}'
    equal "$(api demo2 GET '/usage?project=class1' | jq '.budgets[0].gpu_hours')" 12.5
    contains "$(api root GET /usage.csv)" "project,user,name,month"
    api demo1 POST /nodes/n1/drain '{"reason": "a fan; $(id)"}'
    equal "$(node_field n1 reason)" 'a fan; $(id)'
    api root POST /nodes/n1/resume
    await_node n1 idle
    api_shows root '/audit?about=fan' '.result[0] | .actor == "demo1" and .action == "node drain"'
}

# refusal_of JAR METHOD PATH [BODY]: prints the error, and fails unless the status is 400.
refusal_of() {
    api "$1" "$2" "$3" "${4-}" -w '%{http_code}' 2>/dev/null | jq -ser 'select(.[1] == 400)[0].error'
}

@test "every route refuses a field that it does not take, and a value of the wrong type" {
    token=$(user tarn portal token add types)
    before=$(tarn audit --lines 1 --json)
    /usr/bin/python3 "$ROOT/tests/e2e/wrong_types.py" "$PORTAL" "$token"
    equal "$(tarn audit --lines 1 --json)" "$before"
    contains "$(refusal_of demo1 DELETE /terminals/1x)" "'id' must be an integer"
    contains "$(refusal_of demo1 POST /projects/red/members '{"user": "demo2", "project": "blue"}')" "'project' is given twice"
    contains "$(refusal_of demo1 POST /projects/red/members '{"leader": false, "leader": true}')" "duplicate object key"
}

@test "a flag in a query means what it says, in each spelling" {
    api demo2 PUT '/files/content?path=flag' kept
    for no in 0 false False FALSE no off; do
        equal "$no $(status_of demo2 PUT "/files/content?path=flag&overwrite=$no" lost)" "$no 409"
    done
    equal "$(status_of demo2 PATCH '/uploads?path=flag&offset=0&size=4&overwrite=0' lost)" 409
    equal "$(as demo2 cat flag)" kept
    for yes in 1 true True yes on; do
        api demo2 PUT "/files/content?path=flag&overwrite=$yes" "$yes"
        equal "$(api demo2 GET '/files/content?path=flag')" "$yes"
    done
    equal "$(status_of demo2 GET '/jobs?all=0')" 200
}

# ask_accountd USER VERB ARGUMENTS: prints accountd's error, or null.
ask_accountd() {
    as "$1" python3 -c 'import socket, sys
call = socket.socket(socket.AF_UNIX)
call.connect("/var/lib/tarn/cluster/run/gate/socket")
call.sendall(sys.argv[1].encode())
call.shutdown(socket.SHUT_WR)
print(call.makefile().read())' "{\"format\": 1, \"verb\": \"$2\", \"args\": $3}" | jq -r .error
}

@test "an approval has no dry run, so nothing is done that the audit log does not show" {
    job=$(as demo2 sbatch --parsable -H -t 10 --wrap true)
    id=$(as demo2 tarn request new job-time "$job" --amount 1h --json | jq .id)
    contains "$(refusal_of demo1 POST "/requests/$id/approve" '{"dry_run": true}')" "no field 'dry_run'"
    contains "$(ask_accountd demo1 'request approve' "{\"id\": \"$id\", \"dry_run\": true}")" "has no dry run"
    contains "$(ask_accountd demo2 'user totp check' '{"code": "000000", "dry_run": true}')" "has no dry run"
    contains "$(ask_accountd demo1 'project import' '{"project": "red", "dry_run": "yes"}')" "must be true or false"
    equal "$(as demo2 squeue -hj "$job" -o %l)" 10:00
    api demo1 POST "/requests/$id/approve"
    equal "$(as demo2 squeue -hj "$job" -o %l)" 1:10:00
    api_shows root /audit "any(.result[]; .actor == \"demo1\" and .detail == \"approved request $id\")"
}

@test "a roster leaves a research project what it is, with its directory" {
    tarn project import blue - <<<$'Email\ndee@example.org'
    equal "$(tarn project list --json | jq '.[] | select(.name == "blue") | .course')" false
    equal "$(as dee tarn quota --json | jq -r '.[] | select(.name == "blue") | .path')" /project/blue
}

@test "a request for a quota raises the one that it names, and never lowers one" {
    ask() { as dee tarn request new quota "$@" --json | jq -e .id; }
    limit_of() { as dee tarn quota --json | jq --arg path "$1" '.[] | select(.path == $path) | .byte_limit / 1073741824'; }
    refuses() { run -1 as dee tarn request new quota "${@:2}" && contains "$output" "$1"; }
    refuses "the project blue has no quota there" scratch --project blue --amount 1TB
    refuses "blue is not a course" class --project blue --amount 1TB
    refuses "none of your projects has a directory in /class" class --amount 1TB
    refuses "has a quota of 10 GB already" scratch --amount 10GB
    refuses "has no limit on its size" home --amount 1TB
    tarn request approve "$(ask project --amount 30GB)"
    equal "$(limit_of /project/blue) $(limit_of /scratch/dee)" "30 10"
    tarn project add red dee
    refuses "say which it is for" project --amount 40GB

    id=$(ask scratch --amount 15GB)
    tarn quota set scratch dee --size 50GB
    run -1 tarn request approve "$id"
    contains "$output" "has a quota of 50 GB already"
    equal "$(limit_of /scratch/dee)" 50

    # Earlier releases stored such a request, and it may still be waiting.
    as root sqlite3 -cmd '.timeout 60000' /var/lib/tarn/cluster/store/store.db "UPDATE requests SET project = 'blue', amount = 1 << 40 WHERE id = $id"
    run -1 tarn request approve "$id"
    contains "$output" "the project blue has no quota there"
}

@test "a request is refused if a part of it would be dropped" {
    contains "$(refusal_of demo2 POST /requests '{"kind": "software", "subject": "R", "amount": "3"}')" "has no amount"
    tarn project budget red 10 --from 2098-01-01
    run -1 as dee tarn request new gpu-hours --project red --amount 5
    contains "$output" "has not begun"
    tarn project budget red none
}

@test "an app gets its own origin, none of the portal's cookies, and no other user" {
    equal "$(api demo1 GET /offers | jq -c '[.partitions[] | [.name, .max_seconds, .gpus]]')" '[["main",14400,2]]'
    run ! api demo1 POST /launches '{"app": "mirror", "partition": "theirs"}'
    contains "$output" "you cannot start this app in that partition"
    id=$(launch demo1 '{"app": "mirror", "gpus": 1, "fields": {"word": "$(id) '\''x"}}')
    app=$(browse demo1 -Lo said -w '%{url_effective}' "$PORTAL/open/$id")
    [[ $app == https://job$id-*.apps.localhost:* ]]
    equal "$(head -1 said)" "demo1 \$(id) 'x"
    run -1 grep -i cookie said
    eventually 30 job_is demo1 "$id" RUNNING
    get() { browse "$@" -o /dev/null -w '%{http_code}'; }
    equal "$(get demo2 -L "$PORTAL/open/$id") $(get demo2 "$app") $(get nobody "$app")" "404 403 403"
    equal "$(get demo1 -H "Origin: $PORTAL" "$app") $(get demo1 --http1.1 -H 'Upgrade: websocket' "$app")" "403 403"
    equal "$(status_of demo2 DELETE "/launches/$id")" 404

    # From the node, another user finds neither the app's port nor a way through the job's.
    port=$(user jq .port ".local/state/tarn-apps/lab/$id.state")
    for each in 7000 "$port"; do
        run ! tarn rehearse exec --on n1 --user demo2 -- curl -sS --max-time 20 -H "X: $(printf %0100d 0)" "http://127.0.0.1:$each/"
        contains "$output" "curl: ("
    done

    # By the head's own name, it has a port, and so shares the portal's cookies.
    name=$(as root hostname)
    outside() { tarn rehearse exec --on outside --user "$1" -- curl -sSk -b jar -c jar "${@:2}"; }
    for who in demo1 demo2; do outside $who "https://$name/login/$(as $who tarn portal url | sed 's|.*/||')"; done
    app=$(outside demo1 -Lo /dev/null -w '%{url_effective}' "https://$name/open/$id")
    equal "$app" "https://$name:20000/"
    run -0 outside demo1 -iG "$app" --data-urlencode 'Set-Cookie=own=1; Domain=example.net' --data-urlencode 'Set-Cookie=second=2' \
        --data-urlencode 'Set-Cookie=__Host-tarn=x; Secure; Path=/' --data-urlencode 'Set-Cookie==__Host-tarn=x' \
        --data-urlencode 'Clear-Site-Data="*"' --data-urlencode 'X-Accel-Redirect=/-/tarn/admit'
    equal "$(grep -i '^set-cookie\|^clear-site\|^demo1' <<<"$output" | tr -d '\r' | cut -d ' ' -f 2 | xargs)" 'own=1 second=2 $(id)'
    equal "$(outside demo1 "$app" | grep -i ^cookie | tr -d ';\r' | xargs -n1 | sort | xargs)" "Cookie: own=1 second=2"
    # nginx judges what reaches it under the session's own headers too. Cookies past the 32nd are dropped.
    cookies_set() {
        local header options=()
        for header; do options+=(--data-urlencode "$header"); done
        outside demo1 -iG "$app" "${options[@]}" | grep -i '^set-cookie\|^x-tarn-cookie' | tr -d '\r' | cut -d ' ' -f 2-
    }
    equal "$(cookies_set 'X-Tarn-Cookie-9=tarn-app=x' 'set-cookie=	TARN=x' 'SET-COOKIE=a=1; domain=a; Domain=b' \
        'Set-Cookie=b=%2 +; Path=/; DOMAIN =a; Max-Age=0')" 'b=%2 +; Path=/; Max-Age=0'
    equal "$(cookies_set Set-Cookie=c{1..33}'=; Max-Age=0')" "$(printf '%s=; Max-Age=0\n' c{1..32})"
    said=$(outside demo1 "$app" -b "bare; Tarn-x=1; large=$(printf %03000d 0)" | grep -i ^cookie | tr -d '0;\r')
    equal "$(xargs -n1 <<<"$said" | sort | xargs)" "Cookie: large= own=1 second=2"
    api demo1 DELETE "/launches/$id"
    theirs=$(launch demo2 '{"app": "mirror"}')
    equal "$(outside demo2 -Lo /dev/null -w '%{url_effective}' "https://$name/open/$theirs")" "https://$name:20001/"
    contains "$(outside demo1 "https://$name:20001/")" "Sign in to the portal"
    outside demo2 -fo /dev/null "https://$name:20001/"
    csrf=$(outside demo2 "https://$name/api/v1/me" | jq -r .csrf)
    outside demo2 -fX POST -H "X-Csrf-Token: $csrf" "https://$name/api/v1/auth/sign-out"
    contains "$(outside demo2 "https://$name:20001/")" "Sign in to the portal"
}

@test "tarn app does the same from a shell, and a failure shows its log" {
    run -0 user tarn app start mirror --wait --time 30m --json
    id=$(jq -r .id <<<"$output")
    contains "$(browse demo1 -L "$(jq -r .url <<<"$output")")" "demo1 plain"
    [[ $(user tarn app list) =~ $id\ +mirror\ +ready\ +n1\ +(29|30)m ]]
    user tarn app stop "$id"
    eventually 30 has_ended "$id"
    run -1 user tarn app start mirror --wait --set word=fail
    contains "$(user cat "$(grep -o '/\S*\.log' <<<"$output")")" "It cannot start."
    equal "$(api demo1 GET /launches | jq -c '.launches[0] | [.phase, .status]')" '["ended",3]'
    contains "$(user tarn app menu)" "sudo tarn software add jupyter"
    run -1 as root sh -c 'echo "titel: X" >bad.yaml; tarn app add bad.yaml'
    contains "$output" "bad.yaml:1:1: error"
}

@test "the OpenAPI file has every route and describes every read, and no private route answers a stranger" {
    job=$(submit --wait --wrap 'echo x')
    request=$(api demo1 POST /requests '{"kind": "help", "subject": "x", "reason": "y"}' | jq .result.id)
    api demo1 POST /me/tokens
    # The endpoint has its owner's name, since one value fills both parts of its path.
    api demo1 POST /endpoints '{"name": "demo1", "command": "/usr/bin/python3 -m http.server $PORT", "cores": 1, "memory": "200M"}'
    eventually 60 api_shows demo1 /endpoints '.result[0].state == "ready"'
    values=$(jq -n '$ARGS.named' --arg jobs "$job" --arg launches "$(launch demo1 '{"app": "mirror"}')" --arg requests "$request" \
        --arg endpoints demo1 --arg projects red --arg files "slurm-$job.out" --arg terminals "$(api demo1 POST /terminals | jq .id)")
    /usr/bin/python3 "$ROOT/tests/e2e/api.py" "$PORTAL" "$(user tarn portal token add)" "$BUILD/tarn-portal" "$values"
    api demo1 DELETE /endpoints/demo1/demo1
}

@test "the portal comes back by itself after nginx is killed" {
    old=$(as root cat /var/lib/tarn/cluster/run/services/nginx/pid)
    as root kill -9 "$old"
    eventually 20 as root sh -c "! pgrep -g $old"
    eventually 20 browse nobody -f "$PORTAL/status"
}

# bats test_tags=slow
@test "nginx is restarted after the system has updated it" {
    master() { as root pgrep -of '^nginx: master'; }
    before=$(master)
    tick head
    equal "$(master)" "$before"
    update() { as root sh -ec 'nginx=$(command -v nginx); cp -p "$nginx" "$nginx.new"; mv "$nginx.new" "$nginx"'; }
    has_restarted() { now=$(master) && [ "$now" != "$before" ] && api demo1 GET /me >/dev/null; }
    update
    tick head
    eventually 30 has_restarted
}

@test "Prometheus, set up as the manual says, answers the queries of dcgm-exporter's dashboard and of the manual" {
    job=$(occupy --gres=gpu:1)
    await_state "$job" RUNNING
    on n1 sh -c 'cat >/run/tarn-stand-in-gpus.json; /var/lib/tarn/cluster/run/etc/tarn-monitor sample' <<<'{"all": {"memory": 3145728}}'
    tarn portal token add prometheus --metrics >tarn.token
    as root cat /var/lib/tarn/cluster/portal/ca.pem >tarn-ca.pem
    python3 "$ROOT/tests/e2e/scrape.py" "$ROOT/docs/reference/prometheus.md" "${PORTAL#https://}" "$job" 3>&-

    bearer=(-H "Authorization: Bearer $(<tarn.token)")
    contains "$(browse nobody "${bearer[@]}" "$PORTAL/api/v1/gpus")" "only for /metrics"
    browse nobody -f "$PORTAL/metrics" >public
    grep ^DCGM_FI_DEV_GPU_UTIL public
    run -1 grep 'hpc_job\|demo1' public
    run -1 tarn portal token add
    contains "$output" "root can have only a token for Prometheus"
    tarn portal token remove "$(tarn portal token list --json | jq '.[] | select(.scope == "metrics") | .id')"
    run -22 browse nobody --fail-with-body "${bearer[@]}" "$PORTAL/metrics"
    contains "$output" "that token is unknown or too old"
}

# bats test_tags=slow
@test "the status page is public, names nobody, and tells the truth while Slurm is down" {
    holder=$(occupy --gpus=2 -t 90 -J secret-name)
    await_state "$holder" RUNNING
    tarn maintenance --from 'in 9d' --for 1h --reason 'New disks'
    api demo1 POST /incidents '{"title": "<script>slow</script>", "text": "a & b"}'
    eventually 30 api_shows nobody /status '.state == "up" and .gpus[0].free == 0 and .partitions[0].wait_seconds > 5000
        and .maintenance[0].reason == "New disks" and (.services[0].history | length) == 90 and .storage[0].free_bytes > 0'
    for page in status status.json status.atom metrics; do
        browse nobody -f "$PORTAL/$page" >"$page"
        run -1 grep -i 'demo[12]\|secret-name' "$page"
    done
    grep -F '&lt;script&gt;slow' status
    equal "$(python3 -c 'import xml.etree.ElementTree as x; print(x.parse("status.atom").findtext("{*}entry/{*}content"))')" "a & b"
    # The style of these names is dcgm-exporter's.
    grep -v DCGM_ metrics | promtool check metrics
    grep -x 'tarn_gpus_free{type="a100"} 0' metrics
    for stop in 'pkill -STOP -x slurmctld' 's6-svc -d /var/lib/tarn/cluster/run/services/slurmctld'; do
        as root sh -c "$stop"
        eventually 40 api_shows nobody /status '.state == "down" and .services[0].state == "down" and .gpus == []'
        contains "$(browse nobody -f "$PORTAL/status")" "The scheduler is down"
        equal "$(status_of demo1 GET /jobs)" 503
    done
    as root tarn up
    eventually 30 api_shows nobody /status '.state == "up"'
    eventually 90 api_shows nobody /status '.services[0].history[-1] | .up_minutes + .down_minutes > 0'
}

@test "the portal logs each refusal by its route, but no secret and no visitor who is merely not signed in" {
    link=$(as demo2 tarn portal url)
    browse first -fo /dev/null "$link"
    browse second -o /dev/null "$link"
    equal "$(status_of second GET /nodes)" 401
    equal "$(status_of second GET /places '' -H "Authorization: Bearer $(printf 'sesame%032d' 0)")" 401
    equal "$(status_of first GET '/jobs?all=1&name=sesame')" 403
    run ! password second nobody sesame-sesame
    contains "$output" "the name or the password is wrong"
    log=$(tarn logs portal)
    contains "$log" "refused GET /login/{secret} with 403 for a visitor from "
    contains "$log" "refused GET /places with 401 for a visitor from "
    contains "$log" "refused GET /jobs with 403 for demo2 from "
    contains "$log" "refused POST /auth/sign-in with 401 for a visitor from "
    equal "$(grep -cF -e sesame -e "${link##*/}" -e 'sign in first' <<<"$log")" 0
}
