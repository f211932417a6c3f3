#!/usr/bin/env bats
# zsh and fish as people's shells, and scrontab. tests/work/own.bats has conda, uv and pixi. The tests build on each other.
# shellcheck disable=SC2016 # the machines expand their own variables
load portal

# All three shells read this alike.
PROBE='module load own; echo $OWN $SCRATCH $PROJECT $UV_CACHE_DIR $PIXI_CACHE_DIR; module load absent 2>/dev/null || echo refused'

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  n1: {cores: 4, memory: 8 GB, gpus: 2}
  arm: {cores: 4, memory: 8 GB, architecture: aarch64}
storage: {project: , scratch: {purge_after: 60d}}
software:
  trees: {aarch64: {names: tree/arm}}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    as root sh -ec 'for each in x86_64 aarch64; do mkdir -p /home/.software/$each/modules/own
        echo "setenv(\"OWN\", \"$each\") prepend_path(\"MANPATH\", \"/own\")" >/home/.software/$each/modules/own/1.lua; done'
    user touch .zshrc
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

over_ssh() { tarn rehearse exec --on outside --user "$1" -- timeout 60 ssh "${@:2}"; }
shell_on() { on "$1" getent passwd "$2" | cut -d : -f 7; }
probed() { printf '%s /scratch/%s /project/general /scratch/%s/.cache/uv /scratch/%s/.cache/pixi\nrefused' "$2" "$1" "$1" "$1"; }
entry_named() { user squeue -h --me -n "$1" -o %i; }
refuses() { run -1 user sh -c 'cat >table; scrontab table' <<<"$1" && contains "$output" "$2"; }
why_says() { [[ $(user tarn why "$1") == *"$2"* ]]; }

@test "people set their own shell, and an administrator anybody's" {
    contains "$(user tarn user set --shell ZSH)" "The shell of demo1 is zsh"
    tarn user set demo2 --shell /usr/bin/fish
    equal "$(shell_on n1 demo1) $(shell_on head demo2)" "/usr/bin/zsh /usr/bin/fish"
    equal "$(tarn user list --json | jq -r '.[].shell' | xargs)" "zsh fish"
    for wrong in tcsh '' /home/demo1/zsh; do
        run -1 user tarn user set --name Changed --shell "$wrong"
        contains "$output" "name bash, zsh or fish"
    done
    run -1 user tarn user set demo2 --shell bash
    contains "$output" "only an administrator"
    equal "$(tarn user list --json | jq -r '.[] | .shell + .name' | xargs)" "zsh fish"
}

@test "ssh runs commands with modules and the storage variables, and scp and rsync hear nothing else" {
    for name in demo1 demo2; do
        equal "$(over_ssh $name head "$PROBE" 2>&1)" "$(probed $name x86_64)"
        equal "$(tarn rehearse exec --on outside --user $name -- sh -ec 'echo sent >file; scp -O file head:one; rsync head:one back; cat back' 2>&1)" sent
        contains "$(over_ssh $name head 'module load own; man -w scrontab')" man1/scrontab.1
    done
}

@test "a login shows the banner and the purge's notice, which counts as a warning" {
    for name in demo1 demo2; do as $name sh -c 'touch $SCRATCH/old'; done
    as root rm -f /usr/sbin/sendmail
    tarn purge --as-of "$(date -d '61 days' +%s)"
    for name in demo1 demo2; do
        run -0 over_ssh $name -tt head <<<exit
        contains "$output" "This is head, an x86_64 login machine of lab."
        contains "$output" "will be purged soon"
    done
    contains "$(tarn purge --as-of "$(date -d '69 days' +%s)")" "moved 2"
}

# bats test_tags=slow
@test "a script in either shell has its node's modules, also without the submitter's environment" {
    for interpreter in /usr/bin/zsh '/usr/bin/env fish'; do
        printf '#!%s\n%s\n' "$interpreter" "$PROBE" | as demo2 tee job >/dev/null
        equal "$(over_ssh demo2 head 'module load own; sbatch -Q -o a.out -w n1 --export=NONE job; sbatch -QW -o b.out -w arm -d singleton job; cat a.out b.out')" \
            "$(probed demo2 x86_64)"$'\n'"$(probed demo2 aarch64)"
    done
}

@test "sinteractive opens the user's shell, and zsh keeps its own functions" {
    contains "$(user sinteractive -w arm <<<'autoload -U is-at-least; is-at-least 5 && module load own && echo "$ZSH_NAME on $OWN"; exit')" "zsh on aarch64"
    contains "$(as demo2 sinteractive -w n1 <<<'module load own; echo (status fish-path) on $OWN; exit')" "/usr/bin/fish on x86_64"
}

@test "a node that lacks a shell gives bash until it has it, and doctor says so" {
    on n1 mv /usr/bin/zsh /usr/bin/zsh.away
    tick n1
    equal "$(shell_on n1 demo1)" /bin/bash
    run -0 user sinteractive -w n1 <<<'echo "$SHELL is $0"; exit'
    contains "$output" "This node has no zsh, so you get bash."
    contains "$output" "/bin/bash is /bin/bash"
    contains "$(tarn doctor)" "zsh is missing, so those who chose it get bash here"
    equal "$(on n1 jq -c .wanted /var/lib/tarn/cluster/run/packages.json)" '["fish","zsh"]'
    on n1 mv /usr/bin/zsh.away /usr/bin/zsh
    tick n1
    equal "$(shell_on n1 demo1)" /usr/bin/zsh
}

@test "the other architecture's modules are listed from the head" {
    as root sh -c 'echo "whatis(\"for Arm\")" >/home/.software/aarch64/modules/only.lua'
    tick head
    contains "$(user module spider only 2>&1 | xargs)" 'is available to load. tree/arm'
    [[ $(user module avail 2>&1) != *only* ]]
    run -1 user module load tree/arm
    contains "$(xargs <<<"$output")" "tarn software list --architecture aarch64"
}

@test "scrontab says which line is wrong, and why the site refuses an entry" {
    refuses $'@daily true\n0 24 * * * true' "table:2: error: the hour goes from 0 to 23"
    refuses '* * * true' "table:1: error: 'true' is no month"
    refuses '0 0 * * mon-fri true' "needs numbers, such as 1-5"
    refuses $'#SCRON -t 5\r\n@daily true\r' "saved for Windows"
    refuses $'#SCRON --gpus=9\n@daily true' "the job asks for 9 GPUs"
    queue_is_empty
}

@test "entries follow their owner's limits, and why explains a waiting and a disabled one" {
    user scrontab - <<<$'#SCRON -J one --gpus=1\n@yearly true\n#SCRON -J two --gpus=2\n@yearly true'
    two=$(entry_named two)
    contains "$(user tarn why "$two")" "is an entry of scrontab, with the schedule '0 0 1 1 *'."$'\n'"Its next run is due"
    tarn user set demo1 --email demo1@example.org
    as root rm -f /usr/sbin/sendmail
    tarn limit set --user demo1 --gpus 1
    equal "$(user squeue -h --me -o '%j %q')" "one limits-user-demo1"
    contains "$(tarn outbox list --json | jq -r '.[].body')" $'scrontab:\n\n  #SCRON -J two --gpus=2\n  @yearly true\n\nThey will not run'
    contains "$(user scrontab -l)" $'@yearly true\n#DISABLED: #SCRON -J two --gpus=2\n#DISABLED: @yearly true'
    eventually 30 why_says "$two" "'scrontab -l' shows disabled entries"
    one=$(entry_named one)
    user scancel "$one"
    eventually 30 why_says "$one" "It was cancelled, which disables the entry"
    tarn limit remove --user demo1
}

# bats test_tags=slow
@test "an entry runs with modules and its GPU, is charged, and why explains its last run" {
    printf '#SCRON -J each --gpus=1 -o each.out\n* * * * * %s; echo GPU $CUDA_VISIBLE_DEVICES; sleep 2; python3 -c "import absent"\n' "$PROBE" | user scrontab -
    job=$(entry_named each)
    eventually 120 why_says "$job" "ended as FAILED"
    contains "$(user tarn why "$job")" "No module named 'absent'"
    contains "$(user cat each.out)" "$(probed demo1 x86_64)"$'\nGPU 0'
    user scrontab -r
    tick head
    (($(as root runuser -u tarn-gate -- sqlite3 /var/lib/tarn/cluster/store/store.db "SELECT count(*) FROM charges WHERE job = $job AND gpus = 1") > 0))
    eventually 30 why_says "$job" "The table has since been removed"
}

# bats test_tags=slow
@test "entries follow a renamed project, and end with their owner's account" {
    tarn project create vision --leader demo2
    tarn project remove general demo2
    as demo2 scrontab - <<<$'@yearly true\n#SCRON -A vision\n@yearly false'
    tarn user set demo2 --email demo2@example.org
    tarn project rename vision sight
    contains "$(tarn outbox list --json | jq -r '.[].body')" $'scrontab:\n\n  #SCRON -A vision\n  @yearly false\n\n'
    equal "$(as demo2 squeue -h --me -o '%j %a')" "true sight"
    contains "$(as demo2 scrontab -l)" "#DISABLED: @yearly false"
    tarn user disable demo2
    eventually 30 queue_is_empty
    tarn user enable demo2
    contains "$(as demo2 scrontab -l)" "#DISABLED: @yearly true"
}

# bats test_tags=slow
@test "an adopted account's shell changes in /etc/passwd, unless it is a restricted one" {
    as root sh -ec 'useradd --create-home --shell /bin/bash own; useradd --create-home --shell /bin/rbash kept; tarn adopt'
    equal "$(tarn user list --json | jq -r '.[] | select(.user == "own") | .shell')" bash
    as own tarn user set --shell zsh
    equal "$(shell_on head own) $(shell_on n1 own)" "/usr/bin/zsh /usr/bin/zsh"
    run -1 as kept tarn user set --shell bash
    contains "$output" "restricted shell /bin/rbash"
    equal "$(shell_on head kept)" /bin/rbash
}

# bats test_tags=slow
@test "the portal's account page sets the shell, and its terminal opens that" {
    find_portal
    in_chromium shell.js "$(user tarn portal url)"
}

@test "down takes tarn's lines out of the shells' files" {
    on n1 tarn down
    on n1 test ! -e /etc/fish/conf.d/tarn.fish
    on n1 cat /etc/zsh/zshenv | cmp - /etc/zsh/zshenv
}
