#!/usr/bin/env bats
# What a change of the site does to projects, to their members and to waiting jobs.
# shellcheck disable=SC2016 # the machines expand their own variables
# bats file_tags=slow
load helpers

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'EOT'
version: 1
name: lab
nodes:
  gpu1: {cores: 8, memory: 16 GB, gpus: {type: l40s, count: 2}}
projects:
  vision: {}
  speech: {share: 2}
storage: {project: }
network: {internet: allow-list}
scheduling:
  keep_cores_per_gpu: 0
  partitions:
    main: {default: true}
    own: {accounts: [speech]}
EOT
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    [ "$(id -u)" = 0 ] || return 0
    tarn user add eve --email eve@example.org --project speech
    as root sh -c 'echo secret >/project/vision/plan'
    user sh -c 'echo notes >/project/speech/notes'
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }

user() { as eve "$@"; }
projects_of() { tarn user list --json | jq -r --arg user "$1" '.[] | select(.user == $user) | .projects | join(" ")'; }
project_field() { tarn project list --json | jq -r --arg name "$1" ".[] | select(.name == \$name) | .$2"; }

# The bodies of the mails to eve whose subject has $1.
mail_about() { tarn outbox list --json | jq -r --arg part "$1" '.[] | select(.to == "eve@example.org" and (.subject | contains($part))) | .body'; }

# The projects in eve's usage, each with its number of jobs, are $1.
history_is() { tick head && [ "$(user tarn usage --json | jq -r '.rows | group_by(.project)[] | "\(.[0].project) \(map(.jobs) | add)"')" = "$1" ]; }

# apply_edited SED_SCRIPT [OPTION...]: applies the site in force with that change.
apply_edited() {
    as root sh -c 'sed "$1" /var/lib/tarn/cluster/site.yaml >/tmp/new.yaml && shift && tarn apply /tmp/new.yaml "$@"' sh "$@"
}

@test "a mistyped project is refused, with its people and jobs named, and nobody moves" {
    job=$(submit --hold --wrap true)
    for option in --dry-run --json; do
        run -1 apply_edited s/speech/speach/ $option
        contains "$output" "the project speech is missing from the site file, and has members: eve"
        contains "$output" "NEW: {renamed_from: speech}"
        contains "$output" "tarn project close speech"
        contains "$output" "its project speech would be gone"
    done
    equal "$(projects_of eve) $(field "$job" state) $(project_field speach state)" "speech PENDING "
    run ! user cat /project/vision/plan
    contains "$output" "Permission denied"
    tarn user add eve --email eve@example.org
    equal "$(projects_of eve)" speech
    user scancel "$job"
}

@test "a rename that would merge projects, or take a name or a directory, is refused" {
    run -1 apply_edited 's/  speech: .*/&\n  talk: {renamed_from: speech}/'
    contains "$output" "renamed from speech, which the site file lists too"
    run -1 apply_edited '/  speech:/d; /own:/d; s/vision: {}/vision: {renamed_from: speech}/'
    contains "$output" "there is a project vision already"
    run -1 apply_edited 's/speech/talk/; s/share: 2/renamed_from: spech/'
    contains "$output" "there is no project spech to rename"
    as root mkdir /project/talk
    run -1 apply_edited 's/speech/talk/; s/share: 2/renamed_from: speech/'
    contains "$output" "/project/talk exists already"
    as root rmdir /project/talk
    run -1 tarn project rename speech talk
    contains "$output" "talk: {renamed_from: speech}"
}

@test "a renamed project keeps its members, files, jobs, budget, quota, rules, bookings and history, and a rollback undoes it" {
    tarn project budget speech 100
    tarn quota set project speech --size '5 GB'
    tarn net allow data.example.net --project speech
    tarn reserve --gpus 2 --project speech --from tomorrow --for 1h --name talks
    user srun --gpus=1 -t 1 sleep 1
    running=$(submit -p own --gpus=1 -D /project/speech -t 10 --wrap 'until [ -e /project/speech/probe ]; do sleep 0.3; done
        for host in data other; do curl -s -m 20 -o /dev/null -w "%{http_code} " "http://$host.example.net/"; done; echo probed; sleep 600')
    waiting=$(submit -p own --gpus=2 -D /project/speech -t 10 --wrap 'echo $SLURM_JOB_ACCOUNT')
    held=$(submit --hold --array=1-3 --reservation=talks -t 10 --wrap true)
    await_state "$running" RUNNING
    rename='s/speech/talk/; s/share: 2/&, renamed_from: speech/'
    run -0 apply_edited "$rename" --dry-run
    contains "$output" "eve: their project speech is renamed to talk"
    contains "$output" "$running (eve, running): it runs on, and counts for the project talk"
    contains "$output" "$waiting (eve, waiting): it keeps its place, in the project talk"
    equal "$(projects_of eve)$(mail_about 'is now called')" speech

    apply_edited "$rename"
    equal "$(projects_of eve) $(user id -Gn) $(user sh -c 'echo $PROJECT')" "talk tarn-users talk /project/talk"
    equal "$(user cat /project/talk/notes) $(as root stat -c '%F %G' /project/talk)" "notes directory talk"
    equal "$(field "$waiting" account) $(field "$held" account) $(field "$held" reason)" "talk talk JobHeldUser"
    equal "$(project_field talk budget.minutes) $(project_field speech state)" "6000 "
    contains "$(user tarn quota | grep /project/talk)" "5 GB"
    contains "$(as root scontrol show reservation talks)" "Accounts=talk "
    contains "$(mail_about 'speech is now called talk')" --account=talk
    refused "budget" --gpus=2 -t 3-0
    run -1 tarn project create speech --leader eve
    contains "$output" "speech was the name of the project talk"

    # Nothing listens outside, so the proxy answers 503 for a host that it allows.
    user touch /project/talk/probe
    has_probed() { user grep -q probed "/project/talk/slurm-$running.out"; }
    eventually 60 has_probed
    equal "$(user cat "/project/talk/slurm-$running.out")" "503 403 probed"
    equal "$(user tarn net list --json | jq -r '.rules[].project')" talk

    # Slurm puts a requeued job back under the account that it started with.
    as root scontrol requeuehold "$running"
    is_moved() { tick head && field_is "$running" account talk; }
    eventually 30 is_moved
    await_state "$waiting" COMPLETED
    equal "$(user cat "/project/talk/slurm-$waiting.out")" talk
    equal "$(accounts_of eve)" talk
    eventually 60 history_is "talk 3"

    contains "$(tarn apply --rollback)" "eve: their project talk is renamed to speech"
    equal "$(projects_of eve) $(as root stat -c '%F %G' /project/speech) $(accounts_of eve)" "speech directory speech speech"
    equal "$(field "$held" account) $(project_field speech budget.minutes)" "speech 6000"
    contains "$(as root scontrol show reservation talks)" "Accounts=speech "
    equal "$(mail_about cancelled)" ""
    eventually 60 history_is "speech 3"
    user scancel "$held" "$running"
    tarn reserve cancel talks
}

@test "a project that a command made is renamed by command, under a job that runs in its booking" {
    tarn project create pilot --leader eve --share 7 --ends 2099-01-01
    tarn reserve --gpus 2 --project pilot --from now --for 1h --name trial
    job=$(submit -A pilot --reservation=trial -D /project/pilot -t 5 --wrap 'until [ -e /project/pilot/go ]; do sleep 0.3; done; echo done >/project/pilot/result')
    await_state "$job" RUNNING
    run -1 user tarn project rename pilot study
    contains "$output" "only an administrator"
    run -1 tarn project rename pilot talk
    contains "$output" "talk was the name of the project speech"
    tarn project rename pilot study
    user touch /project/study/go
    await_state "$job" COMPLETED
    equal "$(user cat /project/study/result) $(project_field study 'leaders[0]')" "done eve"
    run -1 tarn project members pilot
    contains "$output" "pilot is now called study"
    run -0 user tarn resubmit "$job"
    contains "$output" "Its project pilot is now called study"
    again=$(user squeue -h -t all --me -o '%i' --sort=-i | head -n 1)
    equal "$(field "$again" account)" study
    await_state "$again" COMPLETED
    has_only_new_name() { tick head && [[ $(as root scontrol show reservation trial) == *"Accounts=study "* ]]; }
    eventually 30 has_only_new_name
    tarn reserve cancel trial

    # A job that named no project does not follow its owner's default to another one.
    tarn user add fay --email fay@example.org --project study
    job=$(as fay sbatch --parsable --wait -o /dev/null --wrap true)
    tarn project add vision fay
    tarn project remove study fay
    run -1 as fay tarn resubmit "$job"
    contains "$output" "It ran in the project study, in which you can no longer submit"
    tarn project remove vision fay
}

@test "a rollback gives a project that the site file took over back as it was" {
    contains "$(apply_edited 's/^projects:/&\n  study: {}/')" "eve: the share of their project study goes from 7 to 1"
    tarn apply --rollback
    equal "$(project_field study 'state, .share, .ends, .declared' | xargs)" "open 7 2099-01-01 false"
}

@test "jobs that a change strands are named, their owner is told once, and a rollback lets them start" {
    typed=$(submit -t 5 --begin=now+1hour --gpus=l40s:1 --wrap true)
    featured=$(submit -t 5 --begin=now+1hour -C l40s --wrap true)
    large=$(submit -t 5 --begin=now+1hour --mem=12G --wrap true)
    wide=$(submit -t 5 --begin=now+1hour -c 5 --mem-per-cpu=2G --wrap true)
    fitting=$(submit -t 5 --hold --gpus=1 --mem=6G --wrap true)
    # This one gets the new default for its memory.
    by_default=$(submit -t 5 --hold -c 8 --wrap true)
    smaller='s/l40s/a100/; s/16 GB/8 GB/'
    equal "$(apply_edited "$smaller" --dry-run --json | jq -r '.jobs[].id' | sort -n | xargs)" "$typed $featured $large $wide"
    equal "$(mail_about 'no longer start')" ""
    contains "$(apply_edited "$smaller")" "$typed (eve, waiting): it can no longer start"
    for job in "$typed" "$featured" "$large" "$wide"; do user scontrol update "job=$job" StartTime=now; done
    await_reason "$large" BadConstraints
    tick head
    mail=$(mail_about 'no longer start')
    equal "$(grep -oP '^ *\K\d+(?=:)' <<<"$mail" | xargs)" "$typed $featured $large $wide"
    contains "$mail" "$typed: partition main has no GPUs of type l40s; it has: a100"
    contains "$(user cat /home/.tarn-notices/eve.stranded)" "can no longer start your job $featured: the job asks for --constraint=l40s"
    contains "$(user tarn why "$large")" "can never start it: the job asks for 12G of memory"

    contains "$(tarn apply --rollback)" "$large (eve, waiting): it can start again"
    for job in "$typed" "$featured" "$large" "$wide"; do await_state "$job" COMPLETED; done
    equal "$(field "$fitting" reason)" JobHeldUser
    run -1 user test -e /home/.tarn-notices/eve.stranded
    user scancel "$fitting" "$by_default"
}

@test "an area does not move from under a waiting job" {
    job=$(submit --hold -D /project/speech --wrap 'cat notes')
    run -1 apply_edited 's|^storage: .*|storage: {project: {path: /proj}}|'
    contains "$output" "$job"
    contains "$output" "it was submitted with the path /project, which would become /proj"
    user scancel "$job"
}

@test "a closed project can leave the site file; its owner hears of cancelled jobs, and joins no other" {
    job=$(submit --hold -A speech --wrap true)
    tarn project close speech
    equal "$(field "$job" state)" CANCELLED
    contains "$(mail_about 'were cancelled')" "$job, in speech"
    contains "$(apply_edited '/speech/d')" "the closed project speech keeps its files"
    equal "$(projects_of eve) $(user cat /project/speech/notes)" "study notes"
    run ! user cat /project/vision/plan
    contains "$output" "Permission denied"
    tarn apply --rollback
    equal "$(project_field speech 'state, .declared' | xargs)" "closed true"
    tarn project reopen speech
    equal "$(user srun -p own -A speech -t 1 printenv SLURM_JOB_ACCOUNT)" speech
}

@test "a rename that is killed at any moment loses nothing, and a rollback ends on the old name" {
    job=$(submit --hold -A speech --wrap true)
    as root sh -c "sed 's/speech/talk/; s/share: 2/&, renamed_from: speech/' /var/lib/tarn/cluster/site.yaml >/tmp/renamed.yaml"
    for moment in 'grep -q "\"speech\":\"talk\"" /var/lib/tarn/cluster/census.json' 'test -L /project/speech' 'grep -q talk /var/lib/tarn/cluster/site.yaml'; do
        as root timeout $((100 * PATIENCE)) bash -c "tarn apply /tmp/renamed.yaml & until $moment; do sleep 0.02; done; kill -9 \$!"
        tarn apply --rollback
        equal "$(as root stat -c '%F %G' /project/speech) $(user cat /project/speech/notes)" "directory speech notes"
        equal "$(project_field speech state) $(field "$job" account) $(field "$job" state)" "open speech PENDING"
    done
}

@test "a start from a file that lacks a project with members is refused too" {
    as root sh -c 'sed s/speech/speach/ /var/lib/tarn/cluster/site.yaml >/tmp/typo.yaml && tarn down'
    run -1 as root tarn up /tmp/typo.yaml
    contains "$output" "the project speech is missing from the site file, and has members: eve"
    as root tarn up
    equal "$(projects_of eve | xargs -n1 | sort | xargs) $(project_field speach state)" "speech study "
}
