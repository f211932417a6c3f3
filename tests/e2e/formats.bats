#!/usr/bin/env bats
# What a release has stored still opens, and what it has offered is still there.
load helpers
load migrated

KEPT=$ROOT/tests/formats
OLD=$KEPT/slurm-22.05

setup_file() { start_rehearsal "$KEPT/site.yaml"; }
teardown_file() { stop_rehearsal; }

# holds NAME: standard input has each line of the snapshot NAME. TARN_UPDATE_GOLDEN=1 adds its new ones there.
holds() {
    sort -u >"$BATS_TEST_TMPDIR/$1"
    [ -z "${TARN_UPDATE_GOLDEN-}" ] || sort -u -o "$KEPT/$1" "$KEPT/$1" "$BATS_TEST_TMPDIR/$1"
    equal "$(grep -vxFf "$BATS_TEST_TMPDIR/$1" "$KEPT/$1" | sed 's/^/gone: /')" ""
    test -s "$KEPT/$1"
}

MONITOR=/var/lib/tarn/cluster/run/etc/tarn-monitor
read_history() { as root "$MONITOR" history "$1" <<<"$2" | jq -c "$3"; }

figures_are_kept() {
    totals() { read_history totals "{\"kind\": \"$1\", \"edges\": [1700006400, 1700010000]}" '[.[].periods[] | select(length > 1)][0]'; }
    equal "$(totals gpu | jq -c '[.busy, .memory, .energy, .temperature_peak, .throttled, .corrected]')" '[80,2147483648,1080000,70,10,3]'
    equal "$(totals gpu_type | jq -c '[.energy, .busy_seconds]')" '[1080000,2880]'
    equal "$(totals node)$(totals area)$(totals cluster)" \
        '{"covered":3600,"cpu":40,"memory":1073741824,"sent":2048}{"covered":3600,"used":1073741824}{"covered":3600,"waiting":20}'
    equal "$(read_history job '{"job": 900}' '[.gpus[].user, .series[].values.busy]')" '["demo1",[80]]'
    equal "$(read_history events '{"until": 1700010000}' 'map(.text)')$(read_history outages '{"until": 1700010000}' 'map(.reason)')" '["Xid 79"]["fan"]'
}

@test "each released site file is still valid" {
    for site in "$KEPT"/*.yaml; do tarn validate "$site"; done
}

@test "no command, flag, site key, route or key of the API has gone, and the snapshot has them all" {
    /usr/bin/python3 "$KEPT/interface.py" "$BUILD" "$ROOT" | holds interface.txt
    equal "$(grep -vxFf "$KEPT/interface.txt" "$BATS_TEST_TMPDIR/interface.txt" | sed 's/^/new: /')" ""
}

# open_whole BACKUP...
open_whole() {
    need_root
    for state; do
        as root sh -ec 'cat >/tmp/state; tarn down; tarn head restore /tmp/state' <"$state"
        equal "$(tarn project list --json | jq -r '.[].name' | sort | xargs)" "speech vision"
        contains "$(tarn usage)" 500
        contains "$(user tarn quota)" "7 GB"
        contains "$(tarn net list)" example.org
        contains "$(tarn incident list)" "Fans are loud"
        contains "$(tarn maintenance list)" 2036
        contains "$(tarn audit)" speech
        contains "$(user tarn user key list)" SHA256:
        contains "$(user tarn request list)" "More coffee"
        contains "$(user squeue -ho %j)" held
        contains "$(user sacct -nX -S 2026-01-01 -o jobname,state | xargs)" "finished COMPLETED"
        equal "$(batch 'echo fine' --gres=gpu:1)" fine
        as root "$MONITOR" sample
        equal "$(read_history latest '{}' '.nodes.box | [.stale, .gpus[].type]')" '[false,"l40s","l40s"]'
        (($(basename "$state" .tar.gz) >= 3)) || continue
        contains "$(tarn limit list --json | jq -c '.[] | select(.user == "demo2")')" 2036-06-30
        equal "$(tarn user list --json | jq -r '.[] | select(.user == "demo2").ends')" 2036-09-30
        contains "$(tarn project list --json)" "Speech recognition"
        equal "$(tarn reserve list --json | jq -r '.[] | "\(.every) \(.last_day)"')" "mon 2036-05-31"
        (($(basename "$state" .tar.gz) >= 4)) || continue
        equal "$(user tarn serve list --json | jq -c '.[] | [.name, .state, .idle_seconds, .users, .projects]')" '["chat","stopped",3600,["demo2"],["speech"]]'
        contains "$(as root getent passwd demo1)" /zsh
        (($(basename "$state" .tar.gz) >= 5)) || continue
        figures_are_kept
    done
}

mapfile -t STATES < <(printf '%s\n' "$KEPT"/*.tar.gz | sort -V)

# bats test_tags=slow
@test "each released state between the first and the last opens whole" { open_whole "${STATES[@]:1:${#STATES[@]}-2}"; }

@test "the first and the last released state open whole" { open_whole "${STATES[0]}" "${STATES[-1]}"; }

@test "no key of a command's JSON has gone or changed its type" {
    need_root
    job=$(user squeue -hn held -o %i)
    user sh -c 'printf "#!/bin/sh\n#SBATCH --gres=gpu:9\n" >job.sh; tarn portal token add desk >/dev/null'
    tarn backup
    # These give status a note, and doctor a finding.
    tarn maintenance --from now --for 1h
    as root scontrol update nodename=box state=down reason=broken
    while read -r who words; do
        { as "$who" sh -c "tarn $words --json" </dev/null || true; } |
            jq -r --arg words "$words" 'paths as $path | getpath($path) | select(. != null) |
                "\($words): \($path | map(if type == "number" then "[]" else ".\(.)" end) | add) \(type)"'
    done <<END | sed "s/why $job/why/" | holds json.txt
root status
root doctor
root validate /etc/tarn/site.yaml
root apply --dry-run
root audit
root node list
root user list
root project list
root project members speech
root request list
root request show 1
root usage
root outbox list
root net list
root maintenance list
root incident list
root backup list
demo1 user key list
demo1 portal token list
demo1 quota
demo1 serve list
demo1 check job.sh
demo1 why $job
demo1 resubmit
END
}

@test "a stopped head of Slurm 22.05 and MariaDB 10.11 starts only after tarn upgrade, with all that it had" {
    need_root
    as root sh -ec 'tarn down; cd /var/lib/tarn; rm -r cluster; mkdir cluster; tar -xJ --no-same-owner -C cluster' <"$OLD/stopped.tar.xz"
    digest() { as root sh -c 'find /var/lib/tarn/cluster -type f | sort | xargs cat | cksum'; }
    before=$(digest)
    run -1 as root tarn up --yes
    contains "$output" "Run 'tarn upgrade'"
    contains "$(tarn upgrade --dry-run)" "converting the queue and history"
    equal "$(digest)" "$before"
    tarn upgrade
    as root tarn up --yes
    state_is_kept
}

# bats test_tags=slow
@test "the jobs that waited under Slurm 22.05 run" {
    need_root
    kept_jobs_run
}

# bats test_tags=slow
@test "a backup of Slurm 22.05 is restored where neither that nor its MariaDB is, whole and as history alone" {
    need_root
    as root sh -c 'rm -f /usr/sbin/slurm* /usr/sbin/mariadbd /usr/bin/sacct* /usr/bin/srun /home/demo1/*.out'
    for backup in stopped.tar.xz backup.tar.gz; do
        as root sh -ec 'cat >/tmp/state; tarn down; rm -r /var/lib/tarn/cluster; tarn head restore /tmp/state' <"$OLD/$backup"
        state_is_kept
    done
    # The job that was running then has long passed its time limit. The monitor may find first that it is dead.
    has_ended() { [[ $(user sacct -DnX -j 13 -o state) =~ TIMEOUT|NODE_FAIL ]]; }
    eventually 90 has_ended
    as root tarn head restore --history /tmp/state
    state_is_kept
    kept_jobs_run
}
