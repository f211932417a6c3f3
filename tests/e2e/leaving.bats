#!/usr/bin/env bats
# Accounts that end, people who are retired, and projects that are archived.
# shellcheck disable=SC2016 # the rehearsal's shells expand their own variables
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {cpu: {names: n1, cores: 2, memory: 4 GB}}
storage: {home: {quota: 10 MB}, scratch: {purge_after: 60d}, project: , class: }
mail: {administrators: staff@example.org}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    as root rm -f /usr/sbin/sendmail
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

shell() { as "$1" bash -ec "$2"; }
day() { date -d "$1 days" +%F; }
add() { tarn user add "$1" --email "$1@example.org" "${@:2}"; }
of_user() { tarn user list --json | jq -r --arg name "$1" ".[] | select(.user == \$name) | $2"; }
mail_to() { tarn outbox list --json | jq -r --arg to "$1@example.org" '.[] | select(.to == $to) | .subject, .body'; }
files_are() { [ "$(of_user "$1" .files)" = "$2" ]; }
owners() { as root stat -c %U "$@" | xargs; }

@test "a retired leader's files become the recipient's, without her keys, and no link is followed" {
    add ada
    tarn project create vision --leader ada
    shell ada 'mkdir -p .ssh work $SCRATCH/run; echo thesis >work/text; echo token >.netrc; ln -s /etc/passwd link; ln -s /etc dir
        ssh-keygen -qt ed25519 -N "" -f work/deploy; cp work/deploy .ssh/id_ed25519; head -c 9M /dev/zero >big
        cp /bin/true setuid; chmod 4755 setuid; touch $SCRATCH/run/out /project/vision/plan; cp -p work/deploy /project/vision'
    shell demo1 'mkdir from-ada'
    as ada tarn share /home/ada/work demo2
    run -1 as ada tarn project set vision --end-accounts
    contains "$output" "only an administrator"

    run -1 tarn user retire demo2 ada --give-to demo1
    contains "$output" "vision would have no leader without ada"
    run -1 tarn user retire ada --give-to ada
    contains "$output" "ada is leaving too"
    run -1 tarn user retire ada
    contains "$output" "either --give-to USER or --archive"
    run -1 as demo1 tarn user retire ada --give-to demo1
    contains "$output" "only an administrator"
    contains "$(tarn user retire ada --give-to demo1 --make-leader --dry-run)" "Would retire ada"
    equal "$(of_user ada .disabled) $(of_user demo2 .disabled)" "false false"

    contains "$(tarn user retire ada --give-to demo1 --make-leader)" "/home/ada is now /home/demo1/from-ada.2."
    equal "$(of_user ada '"\(.disabled) \(.projects) \(.files)"')" "true [] given to demo1"
    equal "$(shell demo1 'cat from-ada.2/work/text; find from-ada.2 $SCRATCH/from-ada.2 ! -user demo1 -o -perm -4000')" thesis
    equal "$(shell demo1 'find from-ada.2 -name .ssh -o -name .netrc -o -name deploy')" ""
    equal "$(owners /etc /etc/passwd /project/vision/{plan,deploy} /home/.archive/ada.private/{.netrc,work/deploy})" "root root demo1 ada ada ada"
    contains "$(mail_to demo1)" "/scratch/ada is now /scratch/demo1/from-ada.2."
    contains "$(tarn audit)" "raised the quota of demo1 in home"
    run -1 tarn user retire ada --give-to demo2
    contains "$output" "their files were given to demo1"
    equal "$(tarn share list --json)" "[]"
    equal "$(as root getfacl -Rp /home/demo1 | grep -c demo2)" 0
}

@test "an account is warned before its last day, ends after it, and opens again with a later one" {
    add bea --ends "$(day 5)"
    contains "$(mail_to bea)" "Your account ends after $(day 5)"
    run -1 as bea tarn user set --ends never
    contains "$output" "only an administrator can change a last day"
    run -1 tarn user set bea --ends 31/31/2027
    contains "$output" "--ends"
    contains "$(tarn user set bea --ends "$(day -2)")" "The last day of bea was"
    run ! as bea true
    contains "$output" disabled
    run -1 tarn user enable bea
    contains "$output" "tarn user set bea --ends"
    tarn user set bea --ends never
    as bea test -d /home/bea
}

# bats test_tags=slow
@test "students end with their course unless they are in another project, and are archived together" {
    tarn project create cs1 --leader demo1 --course --ends "$(day 3)" --within general --end-accounts
    printf '%s\n' email {s1,s2,s3,s4,demo2}@example.org | tarn project import cs1 -
    tarn project add cs1 demo2
    shell s1 'echo homework >mine; touch $SCRATCH/data'
    tick head
    equal "$(of_user s1 .ends) $(of_user demo2 .ends) $(of_user demo1 .ends)" "$(day 3) null null"
    as s3 tarn project remove cs1 s3
    tarn project remove cs1 s4
    equal "$(of_user s3 .ends) $(of_user s4 .ends)" "$(day 3) $(day 3)"
    tarn project add general s4
    tarn project remove general s4
    equal "$(of_user s4 .ends)" null
    tick head
    equal "$(mail_to s1 | grep -c 'Your account ends after')" 1
    tarn project set cs1 --ends "$(day -2)"
    tick head
    equal "$(of_user s1 .ended) $(of_user demo2 .disabled)" "true false"
    tarn purge --as-of "$(date -d '61 days' +%s)"
    [[ $(mail_to s1) != *purge* ]]
    tarn project set cs1 --ends "$(day 2)"
    tick head
    equal "$(of_user s1 .disabled)" false

    run -0 tarn user retire --course cs1 --archive
    contains "$output" "demo2 is in general too, and so stays"
    contains "$output" "/home/s1 is now /home/.archive/s1."
    run ! as demo2 ls /home/.archive
    contains "$output" "Permission denied"
    tarn user enable s1
    equal "$(as s1 cat mine)" homework
    run -1 as s1 sbatch --wrap true
    contains "$output" "you are in no project"
    contains "$(tarn user retire s2 --give-to demo2)" "/home/s2 is now /home/demo2/from-s2."
}

# bats test_tags=slow
@test "the administrators hear of a project whose only leader is about to end" {
    add cy
    tarn project create solo --leader cy
    tarn user set cy --ends "$(day 20)"
    contains "$(mail_to staff)" "solo has no leader after $(day 20)"
}

# bats test_tags=slow
@test "a handover that stops halfway loses nothing, cannot be redirected, and goes on" {
    add dan
    add eli
    shell dan 'mkdir a z; echo first >a/file; echo last >z/file'
    # No rename crosses a mount, and a file in the archive's place stops the work in scratch.
    shell root 'mount --bind /scratch/eli /scratch/eli'
    shell root 'mv /scratch/.archive /scratch/saved 2>/dev/null || true; touch /scratch/.archive'
    run -0 tarn user retire dan --give-to eli
    contains "$output" "the files of dan have not moved yet"
    contains "$(mail_to staff)" "The files of dan have not moved yet"
    run -1 tarn user enable dan
    contains "$output" "on their way to eli"
    run -1 tarn user retire eli --archive
    contains "$output" "eli is still being given the files of dan"
    shell root 'rm /scratch/.archive; [ ! -e /scratch/saved ] || mv /scratch/saved /scratch/.archive'
    contains "$(tarn user retire dan --give-to eli)" "/scratch/dan is now /scratch/.given/eli.from-dan."
    equal "$(shell eli 'cat from-dan/?/file; touch $SCRATCH/from-dan/new' | xargs)" "first last"
    tarn user enable dan
    equal "$(shell dan 'ls; pwd')" /home/dan
}

# bats test_tags=slow
@test "a project is archived once its jobs have ended, and comes back under a new name" {
    tarn project create old --leader demo1
    user sh -c 'echo result >/project/old/result'
    job=$(occupy --account old)
    await_state "$job" RUNNING
    contains "$(tarn project archive old 2>&1)" "running jobs have to end first"
    user scancel "$job"
    eventually 60 has_ended "$job"
    contains "$(tarn project archive old)" "/project/old is now /project/.archive/old."
    tarn project rename old new
    tarn project reopen new
    equal "$(user cat /project/new/result)" result
}

# bats test_tags=slow
@test "the portal sets last days, retires and archives" {
    find_portal
    add stay
    add gone
    tarn project create web --leader gone
    in_chromium leaving.js "$(tarn portal url)" "$(as stay tarn portal url)"
    files_are gone "given to stay"
}
