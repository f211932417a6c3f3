#!/usr/bin/env bats
# The portal's pages, in Chromium.
load portal

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    { cat "$ROOT/examples/lab.yaml" && printf '%s\n' 'people: {sign_up: true}' \
        'storage: {home: {backup: daily}, scratch: {purge_after: 30d, quota: 1 TB}, project: {quota: 1 TB}}'; } >"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
}

teardown_file() { stop_rehearsal; }

@test "from sign-up through every page, light and dark, on a desk and a phone" {
    need_root
    in_chromium tour.js
}

# bats test_tags=slow
@test "each form stores what each of its controls was set to, also after a reload" {
    need_root
    in_chromium forms.js
}

@test "a newcomer finds a project that was listed in the portal, and asks to join it without a code" {
    need_root
    in_chromium finding.js
}

@test "typed text survives links, Back, another template, a failed call and the end of a sign-in" {
    need_root
    in_chromium drafts.js
}

@test "a chart leaves a gap, gives its values and zooms, by mouse, keyboard and touch" {
    need_root
    in_chromium charts.js
}

@test "Files takes folders, copies, moves, unpacks, previews and restores" {
    need_root
    in_chromium files.js
}

# operate KIND PATH TO: prints the state and the message with which it ends.
operate() {
    local id
    id=$(api demo1 POST "/files/operations?kind=$1&path=$2&to=$3" | jq -er .id) || return
    eventually 60 api_shows demo1 /files/operations ".operations[] | select(.id == $id) | .state | test(\"done|failed\")"
    api demo1 GET /files/operations | jq -r ".operations[] | select(.id == $id) | .state + \" \" + .message"
}

# shellcheck disable=SC2016 # the machine expands its own variables
@test "a copy or a move is whole or changes nothing, and gets the rights of its new place" {
    need_root
    sign_in demo1
    project=$(user sh -c 'echo $PROJECT')
    user bash -ec 'mkdir -p tree/sub Z; cd tree; echo a >sub/$(printf "caf\351"); ln sub/caf* hard; ln -s hard soft; truncate -s 1G holes
        touch -d 2020-01-02 hard; echo key >key; chmod 600 key; chmod 777 sub; cd; tar -cSf tree.tar tree; head -c 2000 tree.tar >short.tar'
    equal "$(operate unpack tree.tar "$project/unpacked")" "done "
    equal "$(operate copy tree "$project")" "done "
    group=$(user stat -c %G "$project")
    for each in tree unpacked; do
        equal "$(user bash -c 'cd $0; stat -c "%G %h %y" hard | cut -c -$((${#1} + 13)); readlink soft; du -k holes; stat -c %a key' "$project/$each" "$group" | xargs)" \
            "$group 2 2020-01-02 hard 0 holes 600"
    done
    equal "$(user stat -c %a "$project/unpacked/sub")" "$(user sh -c 'mkdir $0/new; stat -c %a $0/new' "$project")"

    contains "$(api demo1 POST "/files/operations?kind=move&path=tree&to=$project" || true)" "$project/tree exists already"
    contains "$(api demo1 POST "/files/operations?kind=copy&path=tree&to=tree/sub" || true)" "cannot go inside itself"
    contains "$(api demo1 POST "/files/operations?kind=move&path=tree.tar&to=results/" || true)" "there is no folder /home/demo1/results"
    contains "$(api demo1 POST "/files/move?path=tree.tar&to=results/" || true)" "means a folder"
    contains "$(api demo1 PUT "/files/content?path=results/" text || true)" "means a folder"
    user test ! -e results
    contains "$(operate unpack short.tar short)" "failed cannot read the archive"
    as root sh -ec 'mkdir /scratch/demo1/small; mount -t tmpfs -o size=64k,uid=$(id -u demo1) none /scratch/demo1/small'
    user sh -c 'head -c 1M /dev/urandom >tree/large'
    contains "$(operate move tree /scratch/demo1/small)" "No space left on device. Nothing has changed"
    equal "$(user sh -c 'ls -A /scratch/demo1/small; ls -d short .tarn-copy-* tree/large 2>/dev/null || :')" tree/large
    user rm tree/large
    equal "$(operate move tree /scratch/demo1/small/)" "done "
    equal "$(user sh -c 'cat /scratch/demo1/small/tree/hard; ls -d tree 2>/dev/null || :')" a
    as root umount /scratch/demo1/small
    equal "$(api demo1 GET '/files?folders_first=1&limit=2' | jq -r '[.entries[].name] | join(" ")')" "Z short.tar"
}

@test "every form and control of the portal has a browser test" {
    node "$ROOT/tests/browser/coverage.js"
}
