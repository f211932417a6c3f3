#!/usr/bin/env bats
# The user guide of examples/jade2.yaml, with pages of its own. tests/work runs every page on every site.
# shellcheck disable=SC2016 # the backquotes are Markdown's
load portal

PAGES=/etc/tarn/pages

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir pages
    sed 's|^guide:.*|&\n  pages: pages\n  logo: logo.svg|' "$ROOT/examples/jade2.yaml" >site.yaml
    echo '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1" fill="teal"/></svg>' >logo.svg
    printf '# House rules\n\nNo <b>aardvarks</b>. See [storage](storage.md).\n' >'pages/House Rules.md'
    [ "$(id -u)" = 0 ] || return 0
    start_rehearsal site.yaml
    find_portal
}

teardown_file() { stop_rehearsal; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }

# add_page NAME: from standard input.
add_page() { as root tee "$PAGES/$1.md" >/dev/null && as root tarn apply </dev/null; }
serves() { [[ $(browse nobody -f "$PORTAL/guide/$1") == *"$2"* ]]; }
belongings() { user sh -c 'find "$HOME" /scratch/demo1 -mindepth 1 -maxdepth 1 ! -name ".*"; squeue -h'; }

@test "--out writes HTML and Markdown with no cluster, and later removes only its own files" {
    cp -r "$BATS_FILE_TMPDIR"/{site.yaml,logo.svg,pages} .
    TARN_STATE=$PWD/none tarn guide --out out --site site.yaml
    contains "$(<out/partitions.md)" "| \`devel\` |"
    contains "$(<out/house-rules.html)" 'No &lt;b&gt;aardvarks&lt;/b&gt;. See <a href="storage.html">'
    cmp logo.svg out/site-logo.svg
    equal "$(python3 "$ROOT/tests/e2e/links.py" out/*.md)" ""
    rm pages/*
    echo mine >out/notes.md
    tarn guide --out out --site site.yaml
    [[ ! -e out/house-rules.html && -e out/notes.md ]]
}

@test "validate finds a missing logo, and a page that is a link" {
    cp -r "$BATS_FILE_TMPDIR"/{site.yaml,logo.svg,pages} .
    tarn validate site.yaml
    ln -s ../site.yaml pages/b.md
    run -1 tarn validate site.yaml
    contains "$output" "pages/b.md is a link"
    rm pages/b.md logo.svg
    run -1 tarn validate site.yaml
    contains "$output" logo.svg
}

@test "a terminal on any machine shows and searches it" {
    need_root
    contains "$(user tarn guide)" "house-rules"
    contains "$(tarn rehearse exec --on dgx01 --user demo1 -- tarn guide house-rules)" "No <b>aardvarks</b>"
    contains "$(tarn guide out of memory)" "tarn guide trouble"
    for pair in "storage:where to keep data" "storage:disk space" "first-job:getting started" "first-job:first GPU job" \
        login:tmux internet:wandb "login:vs code" "trouble:why is my job pending?"; do
        equal "$(tarn guide --site "$ROOT/examples/lab.yaml" "${pair#*:}" | awk 'NR == 1 {print $3}')" "${pair%%:*}"
    done
    contains "$(user tarn guide storge)" "tarn guide storage"
    run -1 user tarn guide zzyzx
    contains "$output" "the guide has no such topic or words"
}

@test "the search answers students' questions, and ranks them alike in a terminal and in a browser" {
    run -0 timeout 600 node "$ROOT/tests/guide/questions.js" "$BUILD/tarn" 15
    echo "$output"
    jq -e '.compared > 10 and .differ == [] and (.sets.tuning | .first >= 0.95 * .questions) and
        (.sets."held-out" | .first >= 0.6 * .questions and .three >= 0.75 * .questions)' <<<"$output"
}

@test "the portal serves it to anyone, with search" {
    need_root
    in_chromium guide.js
    equal "$(browse nobody -o /dev/null -w '%{http_code}' --path-as-is "$PORTAL/guide/..%2fsite.yaml")" 404
}

# bats test_tags=slow
@test "the scheduling and storage pages pass, and leave nothing behind" {
    need_root
    before=$(belongings)
    equal "$(guide_passes hardware jobs partitions gpus interactive multi-node arrays projects storage local-disk transfers)" \
        "gpus: it needs a real GPU
transfers: it is typed on the reader's own computer"
    equal "$(belongings)" "$before"
    equal "$(tarn request list --json | jq '[.[] | select(.state == "pending")] | length')" 0
}

@test "the figures of its nodes are true" {
    need_root
    run -0 user tarn guide --test hardware --json
    equal "$(jq -r '[.[] | select(.figure) | .state] | unique[]' <<<"$output")" passed
}

@test "it catches a misspelt module, an option that sbatch lacks, a missing partition, and other output" {
    need_root
    add_page faults <<'END'
# Faults

```console
$ module load tensorflwo
```

```bash
#!/bin/bash
#SBATCH -P small
hostname
```

```console
$ srun --partition=medium hostname
```

```console
$ echo one
two
```

```console
$ sbatch --partition=devel --gres=gpu:1 --wrap 'exit 3'
```

```console
$ echo fine
fine
```

See [more](nowhere.md).
END
    run -1 user tarn guide --test faults
    contains "$output" "faults: 1 of 7 passed"
    equal "$(grep -oP 'faults\.md:\K\d+(?=: failed)' <<<"$output" | xargs)" "4 9 14 18 23 31"
    for word in tensorflwo "-P" medium "It printed:" "its job ended as FAILED"; do contains "$output" "$word"; done
}

# bats test_tags=slow
@test "it catches a figure that is untrue of the running cluster" {
    need_root
    as root sh -ec 'scontrol update partitionname=small defmempercpu=2048; sacctmgr -i modify qos partition-devel set maxjobsperuser=3'
    run -1 user tarn guide --test partitions
    as root sh -ec 'scontrol update partitionname=small defmempercpu=12451; sacctmgr -i modify qos partition-devel set maxjobsperuser=1'
    equal "$(grep -oP 'partitions\.md:\d+: \K.*' <<<"$output")" \
        "failed: a user's running jobs in devel: the guide says '1', but the cluster has 3
failed: the default memory of a job in small with one GPU: the guide says '60.7 GB', but the cluster has 10 GB
failed: the default memory of a job in small: the guide says '12.1 GB', but the cluster has 2 GB"
}

# bats test_tags=slow
@test "it measures quotas and the purge" {
    need_root
    change_site '$astorage: {home: {quota: 50 GB, files: 500k}, scratch: {purge_after: 60d}}'
    tarn quota set home demo1 --size '70 GB'
    run -1 user tarn guide --test storage --json
    equal "$(jq -r '.[] | select(.figure) | "\(.figure): \(.reason // .state)"' <<<"$output")" \
        "50 GB: the guide says '50 GB', but the cluster has 70 GB; if this user has a quota of their own, test with another --user
500,000 files: passed
60 days: passed"
}

@test "a command that hangs fails after --timeout, and its job is cancelled" {
    need_root
    printf '```sh\nsrun --partition=devel --gres=gpu:1 sleep 600\n```\n' | add_page slow
    run -1 tarn guide --test slow --timeout 3s
    contains "$output" "had not ended after 3 s"
    queue_is_empty
}

@test "only root runs it as another user, and never as root" {
    need_root
    run -1 user tarn guide --test storage --user demo2
    contains "$output" "only root"
    run -1 tarn guide --test storage --user root
    contains "$output" "a user of the cluster"
}

@test "apply keeps it current" {
    need_root
    change_site 's/^  about: .*/  about: Now with pelicans./'
    contains "$(user tarn guide index)" "Now with pelicans."
    eventually 20 serves index.html "Now with pelicans."
    echo 'Ask at the desk.' | add_page account
    eventually 20 serves account.html "Ask at the desk."
}
