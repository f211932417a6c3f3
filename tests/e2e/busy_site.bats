#!/usr/bin/env bats
# Every page of the portal on a busy site with long names: examples/rocky.yaml, of which three nodes are live.
# With SCREENSHOTS=DIRECTORY it saves each page. Its overview.png and compose.png are those of docs/pictures.
# bats file_tags=slow
# shellcheck disable=SC2016 # the machines expand their own variables
load portal

PROJECT=multilingual-speech-recognition
STUDENT=postgraduate-researcher-visiting
LEADER=principal-investigator-of-speech
LONG=finetune_large_v3_on_all_languages_lr0.0003_warmup2000_batch256_seed17

add_people() {
    local name
    tarn user add $LEADER --email $LEADER@computer-science.example.org --name "Principal Investigator of the Speech Group"
    tarn project create $PROJECT --leader $LEADER --title "Speech recognition for languages with few recordings"
    for name in $STUDENT newcomer; do
        tarn user add "$name" --email "$name@computer-science.example.org" --project $PROJECT
    done
    seq -f 'student%g@example.org' 12 | tarn project import $PROJECT -
    tarn project budget $PROJECT 25000 --per quarter
    tarn project set $PROJECT --requests open
    tarn user add administrator --email administrator@example.org
    change_site 's/^people: .*/people: {sign_up: true, administrators: [administrator]}/'
    as demo2 tarn project join $PROJECT --reason "I work on tonal languages, and my supervisor has agreed."
    as $STUDENT tarn request new gpu-hours --project $PROJECT --amount 5000 --reason "The runs for a paper: https://example.org/$LONG"
    tarn incident new "Scratch is slow" --text "One of its servers is being replaced."
    tarn incident resolve 1
}

count_long_jobs() { as root squeue -ht running -n "$LONG,sweep,pretrain,distil" | wc -l; }

# The long jobs name their nodes, so that the same GPUs stay free in whatever order they start.
add_jobs() {
    local pretrain
    as $STUDENT bash -ec 'mkdir -p "experiments/$0" && cd experiments
        echo "loss,step" >"$0.csv"; head -c 3000000 /dev/zero >"$0.safetensors"; touch "$SCRATCH/$0.tar"
        job() { sbatch -Q "${@:2}" <<<"#!/bin/bash"$'\''\n'\''"$1"; }
        job "echo done" -J prepare-data
        job "echo torch.OutOfMemoryError: CUDA out of memory.; exit 1" -J evaluate --gpus=1
        job "seq -f \"step %g\" 40; sleep 1h" -J "$0" --gpus=4 -w rg01 -t 3:00:00
        job "sleep 1h" -J sweep --gpus=1 -w rg01 --array=1-200%4 -t 2:00:00
        job true -J "summarize-$0" --dependency=singleton --hold' $LONG
    as demo1 sbatch -Q -J tokenize -c 16 --wrap 'sleep 9'
    as demo1 sbatch -Q -J test-loader -c 4 --wrap 'sleep 3; exit 1'
    pretrain=$(as demo1 sbatch --parsable -J pretrain --gpus=8 -w rg02 -t 2-0 --wrap 'sleep 1h')
    as demo1 sbatch -Q -J fine-tune --gpus=2 -t 2:00:00 --dependency="afterok:$pretrain" --wrap true
    as demo2 sbatch -Q -J distil --gres=gpu:5 -w rg03 -t 10:00:00 --wrap 'sleep 1h'
    eventually 120 equal_to 7 count_long_jobs
    as demo2 sbatch -Q -J scale-up -N 2 --gres=gpu:8 -t 1-0 --wrap 'sleep 1h'
    jq -n '{cells: [{cell_type: "code", source: "print(losses)", outputs: [{text: "[2.31, 1.87]"}]}]}' |
        as $STUDENT tee experiments/results.ipynb
    tarn purge --as-of "in 59 days"
    tarn backup
}

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    sed '/^login:/d' "$ROOT/examples/rocky.yaml" >"$BATS_FILE_TMPDIR/site.yaml"
    start_rehearsal --nodes 3 "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    as root sh -c 'cat >mirror.yaml; tarn app add mirror.yaml' <"$ROOT/tests/e2e/mirror.yaml"
    add_people
    add_jobs
}

teardown_file() { stop_rehearsal; }
setup() { need_root && cd "$BATS_TEST_TMPDIR" || return; }

@test "the overview says whether a job can start, and counts an array's tasks" {
    in_chromium overview.js $STUDENT $LEADER
}

@test "no page of a student's overflows or fails axe-core" {
    PAGES='^student' in_chromium busy-site.js $STUDENT $LEADER $PROJECT $LONG
}

@test "no page of a leader's, an administrator's or a visitor's overflows or fails axe-core" {
    PAGES='^(?!student)' in_chromium busy-site.js $STUDENT $LEADER $PROJECT $LONG
}
