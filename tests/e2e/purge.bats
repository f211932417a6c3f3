#!/usr/bin/env bats
# Whom the purge counts as warned, and what it keeps for jobs and links. The site's mail server is down until a test
# starts it. The tests build on each other.
# shellcheck disable=SC2016 # the rehearsal's shells expand their own variables
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {cpu: {names: n1, cores: 2, memory: 4 GB}}
storage: {scratch: {purge_after: 60d}}
mail: {relay: "127.0.0.1:2525", from: cluster@example.org, administrators: staff@example.org}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    # An adopted account has no address.
    as root useradd --create-home --shell /bin/bash mute
    as root tarn adopt
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

shell() { as "$1" bash -ec "$2"; }
day() { date -d "$1 days" +%s; }
purge_on() { tarn purge --as-of "$(day "$1")"; }
due() { as "$1" tarn purge --dry-run --as-of "$(day 69)" | xargs; }
unsent_to() { tarn outbox list --json | jq -r --arg to "$1" '.[] | select(.to == $to) | .subject, .body'; }
all_is_sent() { [ "$(tarn outbox list --json | jq length)" = 0 ]; }
finding() { tarn doctor --json | jq -r --arg kind "$1" '.findings[] | select(.kind == $kind) | .what'; }

@test "nothing moves while its warning is unsent or has no address, and the administrators hear of it" {
    shell demo1 'touch $SCRATCH/mailed'
    shell mute 'touch $SCRATCH/shown'
    contains "$(purge_on 61)" "Warned of 2 units, moved 0"
    # A shell whose output goes to a program shows nobody anything.
    contains "$(as mute bash -lic : 2>/dev/null)" "will be purged soon"
    run -0 purge_on 69
    contains "$output" "Warned of 0 units, moved 0"
    contains "$output" "Held back 2 units"
    [[ $(unsent_to staff@example.org) == *"/scratch/demo1: 1 unit"*"is unsent."*"/scratch/mute: 1 unit"*"has no address."* ]]
    contains "$(finding mail)" "unsent mails are in the outbox"
    contains "$(finding unwarned)" "holds back data in 2 directories"
    tarn outbox clear
    contains "$(purge_on 90)" "moved 0"
    contains "$(unsent_to demo1@example.org)" /scratch/demo1/mailed
    equal "$(unsent_to staff@example.org)" ""
}

@test "the warning period starts when the notice is shown, or when the mail is delivered" {
    contains "$(as mute script -qec 'bash -lic :' /dev/null </dev/null)" "will be purged soon"
    contains "$(finding unwarned)" "in 1 directory"
    contains "$(purge_on 96)" "moved 0"
    contains "$(purge_on 98)" "moved 1"
    equal "$(as root sh -c 'echo /scratch/*/*')" /scratch/demo1/mailed

    # The purge writes the mail anew, which spares this test the pause before the next try.
    tarn outbox clear
    as root tee /tmp/post.py <"$BATS_TEST_DIRNAME/post.py" >/dev/null
    as root sh -ec 'cd /tmp; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -keyout key.pem -out certificate.pem 2>/dev/null
        setsid --fork /usr/bin/python3 post.py post.log certificate.pem key.pem </dev/null >post.out 2>&1'
    eventually 60 as root test -e /tmp/post.log
    contains "$(purge_on 100)" "moved 0"
    eventually 30 all_is_sent
    as root grep -q /scratch/demo1/mailed /tmp/post.log
    contains "$(purge_on 106)" "moved 0"
    contains "$(purge_on 108)" "moved 1"
    equal "$(finding mail)$(finding unwarned)" ""
}

@test "what a live run links to stays, also through other links and for a colleague; a dead run keeps nothing" {
    shell demo1 'cd $SCRATCH; chmod 711 .; mkdir -p runs/{base,first,live,dead,other} lent; touch runs/{base,other}/ckpt lent/ckpt
        ln -s ../base/ckpt runs/first/init; ln -s $SCRATCH/runs/first runs/live/parent; ln -s ../other/ckpt runs/dead/init
        touch -d "30 days" runs/live/log'
    shell demo2 'mkdir $SCRATCH/tune; cd $SCRATCH/tune; ln -s /scratch/demo1/lent/ckpt .; touch -d "30 days" log'
    read_at() { user stat -c %x /scratch/demo1/runs/dead/init; }
    before=$(read_at)
    equal "$(due root)" "/scratch/demo1/runs/dead /scratch/demo1/runs/other"
    contains "$(purge_on 61)" "Warned of 2 units"
    equal "$(due demo1)" "/scratch/demo1/runs/dead /scratch/demo1/runs/other"
    # Else the search for links would itself keep every unit that has one.
    equal "$(read_at)" "$before"
    eventually 30 all_is_sent
    contains "$(purge_on 69)" "moved 2"
    user test -e /scratch/demo1/runs/live/parent/init -a -e /scratch/demo1/lent/ckpt
    shell demo1 'rm -r $SCRATCH/*'
    shell demo2 'rm -r $SCRATCH/*'
}

@test "what a waiting job's script, arguments or directory name stays until the job is gone" {
    shell demo1 'cd $SCRATCH; mkdir named passed linked theirs spare; touch {named,passed,linked,theirs,spare}/f
        mkdir ~/run; ln -s $SCRATCH/linked/f ~/run/init; printf "#!/bin/sh\ncat \$SCRATCH/named/f \$1\n" >~/job.sh'
    submit --hold --export=NONE --array=1-3 job.sh /scratch/demo1/passed/f
    as demo2 sbatch --hold --wrap 'cd /scratch/demo1; cat theirs/f'
    equal "$(due demo1)" /scratch/demo1/spare
    contains "$(purge_on 61)" "Warned of 1 unit,"
    clear_queue
    equal "$(due demo1)" "$(echo /scratch/demo1/{linked,named,passed,spare,theirs})"
    shell demo1 'rm -r $SCRATCH/*'
}

@test "a dataset that only a colleague stages stays for as long as they do" {
    shell demo1 'mkdir $SCRATCH/corpus; echo text >$SCRATCH/corpus/f'
    as demo2 srun tarn stage /scratch/demo1/corpus
    contains "$(due root)" /scratch/demo1/corpus
    # As if they had staged it again a month from now.
    shell demo2 'touch -d "30 days" $SCRATCH/.cache/tarn/stage/*/*.tar'
    equal "$(due root)" ""
}

# bats test_tags=slow
@test "a notice that the portal shows is a warning, and one that a program fetches is not" {
    is_warned() { as mute tarn purge --dry-run --as-of "$(day 99)" --json | jq -e '.[0].warned' >/dev/null; }
    find_portal
    shell mute 'touch $SCRATCH/browsed'
    purge_on 61
    sign_in mute
    contains "$(api mute GET /notices)" "will be purged soon"
    run -1 is_warned
    in_chromium purge.js "$(as mute tarn portal url)"
    is_warned
}
