#!/usr/bin/env bats
# Backups of homes that are mounts or links, and what a restore says. The unit tests compare whole trees.
# shellcheck disable=SC2016 # the rehearsal's shells expand their own variables
load helpers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {cpu: {names: n1, cores: 2, memory: 4 GB}}
storage: {home: {backup: daily}, project: {backup: daily}}
END
    start_rehearsal_with "mkdir -p shared/home/served; mount -t tmpfs none shared/home/served" \
        "$BATS_FILE_TMPDIR/site.yaml"
    as root sh -ec 'mount -t tmpfs -o mode=700,uid=$(id -u demo1) none /home/demo1
        mkdir -p /srv/disk; mv /home/demo2 /srv/disk; ln -s /srv/disk/demo2 /home/demo2'
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

@test "a mount of the server reaches the nodes, and doctor names the homes that do not" {
    as root sh -c 'echo mounted >/home/served/file'
    equal "$(on n1 cat /home/served/file)" mounted
    run -1 tarn doctor
    contains "$output" "/home/demo1 is a mount (tmpfs) that the other machines do not see"
    contains "$output" "/home/demo2 is a link to a place that the other machines do not have"
    [[ $output != */home/served* ]]
}

# bats test_tags=slow
@test "a mount and a linked home are restored, and a restore names the earlier backup that has more" {
    as demo2 sh -c 'mkdir work; cd work; echo one >a; ln a b; echo two >lost; setfacl -m u:demo1:r a; truncate -s 30M holes'
    user sh -c 'echo mounted >file'
    tarn backup
    as demo2 rm work/lost work/b work/holes
    user rm file
    user tarn restore file
    equal "$(user cat file)" mounted
    as demo2 tarn restore work
    equal "$(as demo2 sh -c 'stat -c %h work/b; stat -c %b work/holes; getfacl -c work/b | grep demo1' | xargs)" "2 0 user:demo1:r--"
    as demo2 rm work/lost
    tarn backup
    run -1 as demo2 tarn restore /home/demo2/work
    contains "$output" "has 1 file that this one lacks"
    as demo2 sh -c "$(grep '^  tarn restore' <<<"$output")"
    equal "$(as demo2 cat work/lost)" two
}

@test "a directory's backup is listed with what is deleted now, to those who could have listed it" {
    user sh -c 'mkdir listed; touch listed/stays listed/goes'
    tarn backup
    user rm listed/goes
    equal "$(user tarn restore --list listed --json | jq -c '[.entries[] | [.name, .exists]]')" '[["goes",false],["stays",true]]'
    contains "$(as demo2 tarn restore --list .)" "In the backup of"
    run -1 as demo2 tarn restore --list /home/demo1/listed
    contains "$output" "no backup has it, or you could not have read it"
    run -1 user tarn restore --list listed/stays
    contains "$output" "it was not a directory then"
}

@test "a project's backups follow it when it is renamed" {
    tarn project create old --leader demo1
    user sh -c 'mkdir /project/old/d; echo kept >/project/old/d/f'
    tarn backup
    tarn project rename old new
    user rm -r /project/new/d
    user tarn restore /project/new/d
    equal "$(user cat /project/new/d/f)" kept
}
