#!/usr/bin/env bats
# From a stranger's first command to their first job; requests; and the mail that goes with them.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    { cat "$ROOT/examples/jade2.yaml" && echo 'mail: {relay: "127.0.0.1:2525", from: cluster@example.org, administrators: staff@example.org}'; } \
        >"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal --nodes 1 "$BATS_FILE_TMPDIR/site.yaml"
    as root tee /tmp/post.py <"$BATS_TEST_DIRNAME/post.py" >/dev/null
    as root sh -ec 'cd /tmp; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem 2>/dev/null
        setsid --fork /usr/bin/python3 post.py post.log certificate.pem key.pem </dev/null >post.out 2>&1'
    eventually 60 as root test -e /tmp/post.log
    tarn project create oxford --leader demo1
    as demo1 tarn project code oxford --code "Dreaming-Spires"
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

# mail TO SUBJECT_PART [FIELD]: of each such message.
mail() {
    as root cat /tmp/post.log |
        jq -r --arg to "$1" --arg part "$2" "select(.to == \$to and (.subject | contains(\$part))) | .${3:-body}"
}
has_mail() { [ -n "$(mail "$1" "$2")" ]; }
await_mail() { eventually 30 has_mail "$@" && mail "$@"; }
count_mail() { mail "$1" "$2" to | grep -c . || true; }
outbox_is_sent() { [ "$(tarn outbox list --json | jq '[.[] | select(.tries == 0)] | length')" = 0 ]; }
round() { tick head >/dev/null && eventually 30 outbox_is_sent; }

stranger() { from_outside "$1" signup@head "${@:2}"; }

# register KEY EMAIL NAME: prints the confirmed token.
register() {
    local token
    make_key "$1" >/dev/null
    stranger "$1" start --name "$3" --email "$2" >&2
    token=$(await_mail "$2" Confirm | awk '$3 == "confirm" {print $4}' | tail -n 1)
    stranger "$1" confirm "$token" >&2
    echo "$token"
}

request() { as "$1" tarn request new --json "${@:2}" | jq .id; }
state_of() { tarn request list --json | jq -r ".[] | select(.id == $1) | .state"; }

@test "a newcomer registers, is approved by the leader, logs in and runs a job on the project" {
    token=$(register ada ada@example.org "Ada O'Néill")
    id=$(stranger ada join "$token" --project Oxford --code dreamingspires --reason "I am new" --json | jq .id)
    contains "$(await_mail demo1@example.org "Request $id")" "ada@example.org Ada O'Néill"
    contains "$(mail demo1@example.org "Request $id" | tr -d '\r')" $'> I am new\n\nIn your browser'
    equal "$(as demo1 tarn request list --json | jq -c '.[] | [.id, .kind, .state]')" "[$id,\"membership\",\"pending\"]"
    run -1 as demo2 tarn request approve "$id"
    contains "$output" "you have no request with that number"
    tarn rehearse exec --on outside --user demo1 -- ssh head tarn request approve "$id"
    contains "$(await_mail ada@example.org Welcome)" "Your user name: aoneill"
    contains "$(await_mail ada@example.org "is approved")" "demo1 has approved your request for a place in oxford"
    contains "$(await_mail demo1@example.org "$id is approved")" "demo1 has approved the request of aoneill"
    equal "$(stranger ada status "$token" --json | jq -cS .)" "{\"has_account\":true,\"requests\":[{\"id\":$id,\"project\":\"oxford\",\"state\":\"approved\"}]}"
    run -1 stranger ada reply "$token" --text Hello
    contains "$output" "that token is unknown"
    equal "$(from_outside ada aoneill@head srun -p small --gres=gpu:1 printenv SLURM_JOB_ACCOUNT)" oxford
    eventually 20 sh -c "'$BUILD/tarn' usage --json | jq -e '.rows[] | select(.user == \"aoneill\" and .project == \"oxford\" and .jobs == 1)'"
    run -1 stranger ada confirm "$token"
    contains "$output" "that token is unknown"
    contains "$(tarn audit aoneill)" "demo1  request approve  made the account aoneill"
}

@test "a newcomer answers the leader before they have an account, and keeps their key if a roster enrols them first" {
    token=$(register fay fay@example.org Fay)
    id=$(stranger fay join "$token" --project oxford --code dreamingspires --json | jq .id)
    contains "$(await_mail demo1@example.org "Request $id")" "In your browser: https://"
    as demo1 tarn request reply "$id" "Which lab?"
    asked=$(await_mail fay@example.org "a reply from demo1" | awk '/With a terminal/ {print $(NF - 2)}')
    stranger fay reply "$asked" --text "The third floor"
    contains "$(await_mail demo1@example.org "a reply from fay@example.org")" "The third floor"
    contains "$(stranger fay status "$token")" $'demo1: Which lab?\n  fay@example.org: The third floor'
    run -1 stranger fay reply "$(register gil gil@example.org Gil)" --request "$id" --text Hello
    contains "$output" "no such request of yours is waiting"
    as demo1 sh -c 'printf "email\nfay@example.org\n" >class.csv; tarn project import oxford class.csv'
    equal "$(from_outside fay fay@head id -un)" fay
    as demo1 tarn request close "$id"
}

@test "an address must be confirmed first, and a known one learns nothing new" {
    make_key eve
    said=$(stranger eve start --name Eve --email eve@example.org)
    token=$(await_mail eve@example.org Confirm | awk '$3 == "confirm" {print $4}')
    run -1 stranger eve join "$token" --project oxford --code Dreaming-Spires
    contains "$output" "first confirm"
    run -1 stranger eve confirm "x$token"
    contains "$output" "that token is unknown"
    equal "$(stranger eve start --name Eve --email demo2@example.org)" "${said/eve@/demo2@}"
    [[ $(await_mail demo2@example.org "You have an account") != *confirm* ]]
}

@test "a stranger gets that one command: no shell, file, tunnel or other state" {
    make_key eve
    run -2 stranger eve id
    contains "$output" "needs one of: start, confirm, join"
    run -2 stranger eve 'confirm x; id'
    contains "$output" "unexpected argument 'id'"
    run -2 stranger eve confirm x --key /etc/passwd
    contains "$output" "Unknown option --key"
    run -2 stranger eve start --state /tmp --name a --email a@example.org
    contains "$output" "there is no --state here"
    run ! from_outside eve -W 127.0.0.1:6817 signup@head </dev/null
    contains "$output" "administratively prohibited"
    run -1 as signup tarn user list
    contains "$output" "signup is no user of the cluster"
}

@test "a denied newcomer is told why, and gets no account" {
    token=$(register bob bob@example.org "Bob Stone")
    id=$(stranger bob join "$token" --project oxford --code Dreaming-Spires --json | jq .id)
    run -1 stranger bob join "$token" --project oxford --code Dreaming-Spires
    contains "$output" "request $id asks for that already"
    run -2 as demo1 tarn request deny "$id"
    contains "$output" "needs --reason"
    as demo1 tarn request deny "$id" --reason "Ask at Cambridge"
    contains "$(await_mail bob@example.org "is denied")" "Ask at Cambridge"
    contains "$(stranger bob status "$token")" "is denied. Ask at Cambridge"
    equal "$(state_of "$id")" denied
    run -1 as demo1 tarn request approve "$id"
    contains "$output" "denied already"
    run ! as root id bstone
    contains "$output" "no such user"
}

@test "codes and tokens are stored hashed, a code can be changed, and guessing is limited" {
    token=$(register cy cy@example.org "Cy Young")
    round
    dump=$(as root sqlite3 /var/lib/tarn/cluster/store/store.db .dump)
    contains "$dump" '$argon2id$'
    [[ ${dump,,} != *spires* && $dump != *"$token"* ]]
    tarn project create leeds --leader demo1
    old=$(as demo1 tarn project code leeds --json | jq -r .code)
    new=$(as demo1 tarn project code leeds --json | jq -r .code)
    run -1 as demo2 tarn project code leeds
    contains "$output" "only a leader of leeds"
    run -1 stranger cy join "$token" --project nowhere --code "$new"
    unknown=$output
    for _ in 1 2 3 4; do
        run -1 stranger cy join "$token" --project leeds --code "$old"
        equal "$output" "$unknown"
    done
    run -1 stranger cy join "$token" --project leeds --code "$new"
    contains "$output" "too many wrong join codes"
    id=$(as demo2 tarn project join leeds --code "${new^^}" --json | jq .id)
    as demo1 tarn request approve "$id"
    equal "$(accounts_of demo2)" "general leeds"
}

@test "--mail-type reaches the registered address, and no other" {
    job=$(submit -p small -J 'naïve' --mail-type=END --mail-user=other@example.org --wrap true)
    contains "$(await_mail demo1@example.org "Job_id=$job Name=naïve Ended")" "Job $job completed after"
    equal "$(count_mail other@example.org "")" 0
}

@test "more time for a job: an administrator approves, and the job has it" {
    job=$(occupy -p devel -t 50)
    await_state "$job" RUNNING
    run -1 as demo2 tarn request new job-time "$job" --amount 2h
    contains "$output" "demo2 has no job"
    id=$(request demo1 job-time "$job" --amount 2h --reason "nearly done")
    run -1 as demo1 tarn request approve "$id"
    contains "$output" "only an administrator"
    run -1 as demo2 tarn request show "$id"
    contains "$output" "you have no request with that number"
    tarn request approve "$id"
    equal "$(field "$job" timelimit)" 2:50:00
    await_mail demo1@example.org "Request $id is approved: 2h more for job $job"
    await_mail staff@example.org "Request $id is approved"
    id=$(request demo1 job-time "$job" --amount 1h)
    clear_queue
    run -1 tarn request approve "$id"
    contains "$output" "demo1 has no job"
    equal "$(state_of "$id")" pending
}

@test "a help ticket goes back and forth, and its text stays text" {
    id=$(request demo2 help '=?utf-8?q?x?= Bcc: eve@example.org' --reason $'first\n.\nsecond')
    contains "$(await_mail staff@example.org '=?utf-8?q?x?= Bcc: eve' | tr -d '\r')" $'first\n.\nsecond'
    run -1 as demo2 tarn request new help $'one\nBcc: eve@example.org'
    contains "$output" "the subject must be one line"
    run -1 as demo2 tarn request reply "$id" $'\e[2J'
    contains "$output" "no control characters"
    tarn request reply "$id" "Try again"
    contains "$(await_mail demo2@example.org "Request $id: a reply")" "Try again"
    tarn request close "$id"
    as demo2 tarn request reply "$id" "Still broken"
    equal "$(state_of "$id")" pending
    contains "$(await_mail staff@example.org "Request $id: a reply")" "Still broken"
    equal "$(as demo2 tarn request show "$id" --json | jq -c '[.replies[].author]')" '["root","demo2"]'
}

@test "quota, a domain and software are asked for in the same queue, with one message each" {
    run -1 as demo1 tarn request new quota scrach --amount 1TB
    contains "$output" "did you mean 'scratch'"
    run -1 as demo1 tarn request new domain 'pypi org'
    contains "$output" "is not a domain"
    tarn quota set scratch demo1 --size 1TB
    ids=("$(request demo1 quota /scratch --amount '1.5 TB')" "$(request demo1 domain pypi.org)" "$(request demo1 software GROMACS)")
    round
    round
    effects=("has a quota of 1536 GB" "may reach pypi.org" "that is yours to do")
    for i in 0 1 2; do
        equal "$(count_mail staff@example.org "Request ${ids[i]}:")" 1
        contains "$(tarn request approve "${ids[i]}")" "${effects[i]}"
    done
    await_mail demo1@example.org "approved: a quota of 1536 GB in scratch"
}

# bats test_tags=slow
@test "administrators hear once of a drained node and of a filling disk, and again only after it was over" {
    for count in 1 2; do
        tarn node drain --reason "new fan" dgx31
        round
        round
        equal "$(count_mail staff@example.org "dgx31 is drained: new fan")" $count
        contains "$(mail staff@example.org "dgx31 is drained: new fan")" "In your browser: https://"
        tarn node resume dgx31
        round
    done
    as root sh -ec 'mount -t tmpfs -o size=1M small /scratch; head -c 980K /dev/zero >/scratch/full'
    round
    round
    as root umount /scratch
    equal "$(count_mail staff@example.org "/scratch on head is 96% full")" 1
}

@test "a relay with TLS and a password, and a webhook, take their secrets from files" {
    as root sh -ec 'umask 077; echo wrong >/etc/tarn/password; echo http://127.0.0.1:8025/hook/secret >/etc/tarn/webhook
        cat /tmp/certificate.pem >>/etc/ssl/certs/ca-certificates.crt'
    change_site 's|relay: "127.0.0.1:2525"|relay: "localhost:2587", tls: true, user: cluster, password_file: /etc/tarn/password, webhook: /etc/tarn/webhook|'
    id=$(request demo1 software '<!channel>')
    await_mail /hook/secret "Request $id"
    contains "$(mail /hook/secret "Request $id" text)" '&lt;!channel&gt;'
    contains "$(tarn outbox list)" "authentication failed"
    as root sh -c 'echo s3cret >/etc/tarn/password'
    # An attempt with the old password may still be under way, and then postpones the next one again.
    is_sent_now() {
        as root runuser -u tarn-gate -- sqlite3 -cmd '.timeout 30000' /var/lib/tarn/cluster/store/store.db 'UPDATE outbox SET next_try = 0'
        round && has_mail staff@example.org "Request $id" tls
    }
    eventually 90 is_sent_now
    equal "$(mail staff@example.org "Request $id" tls)" true
}

@test "with no relay mail goes to sendmail, and with neither it waits in the outbox" {
    as root rm -f /usr/sbin/sendmail
    change_site '/^mail:/d'
    id=$(request demo1 software Emacs)
    equal "$(tarn outbox list --json | jq -r ".[] | select(.subject | contains(\"Request $id:\")) | .to")" root
    run -1 as demo1 tarn outbox list
    contains "$output" "only an administrator"
    as root sh -c 'cat >/usr/sbin/sendmail && chmod 755 /usr/sbin/sendmail' <<<$'#!/bin/sh\nexec msmtp --host=127.0.0.1 --port=2525 "$@"'
    round
    await_mail root "Request $id:"
}

@test "a newcomer finds the projects that were opened on purpose, and asks to join with or without a code" {
    found() { stranger finn search "$@" --json | jq -r 'map(.name) | join(" ")'; }
    token=$(register finn finn@example.org Finn)
    tarn project create optics --leader demo1 --title "Optique à Orléans"
    as demo1 tarn project set optics --description $'Lasers,\n  and <b>lenses</b>'
    run -1 as demo1 tarn project set optics --requests open
    contains "$output" "only an administrator can list optics"
    run -1 as demo1 tarn project set optics --share 9
    contains "$output" "only an administrator"
    run -1 as demo2 tarn project set optics --title Mine
    contains "$output" "lead"
    equal "$(found)" "north south"
    run -1 stranger finn join "$token" --project optics
    contains "$output" "takes requests without a join code"

    tarn project set optics --requests open
    equal "$(stranger finn search ORLEANS lens --json | jq -c '.[]')" \
        '{"name":"optics","title":"Optique à Orléans","description":"Lasers, and <b>lenses</b>","requests":"open"}'
    contains "$(stranger finn join "$token" --project optics)" "asks for"
    run -1 stranger finn join "$token" --project north
    contains "$output" "north takes no requests without a join code"
    run -1 tarn project set north --title Other
    contains "$output" "the site file gives 'title' for north"
    tarn project close optics
    equal "$(found lasers)" ""
}

# bats test_tags=slow
@test "a project is no longer listed once the site file stops saying so" {
    change_site '0,/requests: with-code/{//d}'
    equal "$(tarn project search --json | jq -r 'map(.name) | join(" ")')" south
    equal "$(tarn project list --json | jq -r '.[] | select(.name == "north") | "\(.requests) \(.title)"')" "unlisted University of the North"
}
