#!/usr/bin/env bats
# The README and docs/. tests/vm/newcomer.bats follows docs/tutorial.md.
# shellcheck disable=SC2016 # the backquotes are Markdown's
load helpers

setup() {
    export TARN_STATE=$BATS_TEST_TMPDIR/state
    cd "$ROOT" || return
}

teardown() {
    tarn down
    [ "$(id -u)" != 0 ] || tarn rehearse stop
}

@test "every link leads somewhere, and the manual's index leads to every page" {
    equal "$(python3 tests/e2e/links.py README.md CHANGELOG.md docs/*.md docs/*/*.md)" ""
    contains "$(<README.md)" "(docs/README.md)"
    for page in docs/*.md docs/*/*.md; do
        [ "$page" = docs/README.md ] || contains "$(<docs/README.md)" "(${page#docs/})"
    done
    printf '# A `b`\n[1](#a-b) [2](#c) [3](none.md)\n' >"$BATS_TEST_TMPDIR/page.md"
    equal "$(python3 tests/e2e/links.py "$BATS_TEST_TMPDIR/page.md" | cut -d ' ' -f 2 | xargs)" "#c none.md"
}

@test "the site file's reference is the schema's" {
    scripts/site-reference markdown | diff docs/reference/site-file.md -
}

@test "the README's commands run a job each, and stop as it says" {
    need_root
    mapfile -t commands < <(blocks README.md sh)
    equal ${#commands[@]} 2
    for command in "${commands[@]}"; do
        run -0 bash -c "$command" 3>&-
        contains "$output" "Hello from job"
        stop=$(grep -oP 'build/tarn (down|rehearse stop)' <<<"$command")
        contains "$output" "$stop"
        bash -c "$stop" 3>&-
        run ! tarn status
        contains "$output" "is down"
    done
}

@test "the README's site file is valid" {
    blocks README.md yaml >"$BATS_TEST_TMPDIR/site.yaml"
    equal "$(tarn validate --json "$BATS_TEST_TMPDIR/site.yaml" | jq .gpus)" 8
}

# Prints the options that its help lacks, for each command of tarn's in the files.
unknown_options() {
    local mention words option
    grep -ohP '(`|^ *(sudo |\$ )?)tarn \K[a-z-]+[^`|#;&\n]*' "$@" | sort -u | while read -r mention; do
        read -ra words <<<"${mention%% -- *}"
        [[ $mention == *--* && ${words[0]} != -* ]] || continue
        for option in "${words[@]}"; do
            [[ $option != --* || $(tarn "${words[0]}" --help)' --help --json' == *"${option%%[=,.]*}"* ]] || echo "$mention"
        done
    done
}

@test "the manual and the guide name only options that tarn has" {
    equal "$(unknown_options README.md CHANGELOG.md docs/*.md docs/*/*.md share/guide/pages/*.md)" ""
    equal "$(unknown_options - <<<'Run `tarn apply --dryrun`.')" "apply --dryrun"
}

@test "no text of the portal or of a mail answers with a command, a flag or a code of Slurm's" {
    equal "$(python3 tests/e2e/wording.py 2>&1)" ""
    cat >"$BATS_TEST_TMPDIR/new.c" <<'END'
error_fail(error, "give a size " "with --amount");
error_fail(error, READER_ENDING("it is held", "; see 'tarn why'", "; see 'tarn status' too"));
error_fail(error, READER_TEXT("run scancel on it", "cancel it"));
END
    run -1 python3 tests/e2e/wording.py "$BATS_TEST_TMPDIR/new.c"
    equal "$output" $'new.c:1: give a size with --amount\nnew.c:2: ; see \'tarn status\' too'
}
