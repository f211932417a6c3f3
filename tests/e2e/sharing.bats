#!/usr/bin/env bats
# Sharing a directory with a colleague, and rosters that name users.
# shellcheck disable=SC2016 # the machines expand their own variables
load helpers
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: pair
nodes:
  n: {names: n1, cores: 2, memory: 4 GB, gpus: 1}
projects: [lab]
storage: {project: }
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    tarn user add third --email third@example.org
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

mine() { user sh -ec "umask 022; $1"; }
theirs() { as "${2:-demo2}" sh -ec "cd /home/demo1; $1"; }
rights() { user sh -c 'getfacl -p . .profile; getfacl -Rp "$0"' "$1"; }
denied() { run ! theirs "$@" && contains "$output" "Permission denied"; }
refuses() { run -1 user tarn share "${@:2}" && contains "$output" "$1"; }
has_no_acls() { equal "$(user getfacl -Rsp . 2>&1)" ""; }

@test "a colleague reads the directory and nothing beside it, and removal restores every right" {
    mine 'mkdir -p a/data/deep; echo one >a/data/deep/f; echo two >a/data/own; chmod 600 a/data/own
        echo no >a/beside; echo no >a/odd; chmod 604 a/odd; ln -s ../beside a/data/link'
    before=$(rights a)
    contains "$(tarn rehearse exec --on n1 --user demo1 -- tarn share /home/demo1/a/data demo2)" "demo2 can now read"
    mine 'echo three >a/data/later; echo no >a/later; echo no >later; chmod 644 later'
    equal "$(theirs 'cat a/data/deep/f a/data/own a/data/later' | xargs)" "one two three"
    equal "$(theirs 'for f in .profile later a/beside a/odd a/later a/data/link . a; do [ ! -r $f ] || echo $f; done')" ""
    denied 'touch a/data/new'
    run ! as third cat /home/demo1/a/data/deep/f
    contains "$output" "Permission denied"
    equal "$(as demo2 tarn share list --json | jq -c '.[] | [.owner, .path, .write, .works]')" '["demo1","/home/demo1/a/data",false,true]'
    equal "$(as third tarn share list --json)" "[]"
    user tarn share remove a/data demo2
    has_no_acls
    mine 'rm later a/later a/data/later'
    equal "$(rights a)" "$before"
}

@test "what cannot be shared is refused with the reason, and changes nothing" {
    mine 'mkdir -p r .ssh; touch r/file; ln -s /project/lab r/out'
    refuses "holds your keys" /home/demo1 demo2
    refuses "holds your keys" .ssh demo2
    refuses "is not a directory" r/file demo2
    refuses "No such file" missing demo2
    refuses "where you can share" r/out demo2
    refuses "there is no user 'nobody'" r nobody
    refuses "you do not share" remove r
    as root sh -c 'echo x >/home/demo1/roots; chmod 644 /home/demo1/roots'
    refuses "roots is not yours" r demo2
    user rm -f roots
    has_no_acls
}

@test "a roster of user names enrols users, and a name that is not used is noted" {
    tarn project create class --leader demo1
    run -1 tarn project import class - <<<$'Username\ndemo2\nghost'
    contains "$output" "row 3: there is no user 'ghost'"
    run -0 tarn project import class - --dry-run <<<$'Name,Login,Email\nPoints Possible,,\nT,t3,third@example.org\nAl Ng,demo2,al@example.org\nD,demo2,'
    contains "$output" "row 2 (Points Possible) is skipped"
    contains "$output" "row 3: third@example.org already has the account third, so that account is enrolled and the name 't3' is not used"
    contains "$output" "row 4: al@example.org gets the new account ang and not 'demo2'"
    contains "$output" "Would enrol 3 in class, with 1 new account"
}

# bats test_tags=slow
@test "a writer's files stay usable, and shares within shares end one by one" {
    mine 'mkdir -p w/inner; echo a >w/f; echo b >w/inner/g'
    user tarn share w demo2 --write
    user tarn share w/inner demo2
    user tarn share w third
    theirs 'umask 077; echo c >>w/f; mkdir w/theirs; echo d >w/theirs/h'
    denied 'touch w/inner/new'
    equal "$(mine 'echo e >>w/theirs/h; cat w/theirs/h' | xargs)" "d e"
    user tarn share remove w demo2
    equal "$(theirs 'cat w/inner/g')" b
    denied 'cat w/f'
    denied 'ls w'
    equal "$(theirs 'cat w/f' third | xargs)" "a c"
    user tarn share w/inner demo2 --write
    user tarn share w/inner demo2
    denied 'touch w/inner/new'
    mine 'rm -r w/theirs; mv w moved'
    equal "$(user tarn share list --json | jq -c 'map(.works)')" "[false,false]"
    user tarn share remove w
    user tarn share remove w/inner
    has_no_acls
}

# bats test_tags=slow
@test "the head hides what is moved beside a share, and its repairs leave the share open" {
    mine 'mkdir -p g private; echo yes >g/f; echo no >private/secret'
    user tarn share g demo2
    mine 'mv private/secret secret'
    tick head
    eventually 150 as demo2 test ! -r /home/demo1/secret
    tarn quota update
    equal "$(theirs 'cat g/f')" yes
    user tarn share remove g
    has_no_acls
}

# bats test_tags=slow
@test "a file system without ACLs is named as the cause" {
    mine 'mkdir plain'
    as root sh -c 'mount -t ramfs none /home/demo1/plain && chown demo1 /home/demo1/plain'
    refuses "cannot set POSIX ACLs on its file system" plain demo2
    as root umount /home/demo1/plain
    has_no_acls
}

# bats test_tags=slow
@test "the portal shares, lists and stops sharing" {
    find_portal
    sign_in demo1
    mine 'mkdir "p q"'
    api demo1 POST '/shares?path=p%20q' '{"user": "demo2", "write": true}'
    theirs 'touch "p q/x"; rm "p q/x"'
    api_shows demo1 /shares '.result == [{owner: "demo1", user: "demo2", path: "/home/demo1/p q", write: true, works: true}]'
    api demo1 DELETE '/shares?path=p%20q&user=demo2'
    has_no_acls
}
