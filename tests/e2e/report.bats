#!/usr/bin/env bats
# `tarn report`: its totals against sacct's, who sees what, its page, and its monthly mail.
# shellcheck disable=SC2016 # the machines and jq expand their own variables
load portal

CLUSTER=/var/lib/tarn/cluster
HOSTILE='=1+1, "<img src=x>" Wolfeschlegelsteinhausenbergerdorff-Featherstonehaugh-Cholmondeley'

day() { date -d "$(date +%Y-%m-01) $1" +%F; }
# The range of these tests is the two months before the present one.
FIRST=$(day "-2 months") MIDDLE=$(day "-1 month") LAST=$(day "-1 day")
RANGE=(--from "$FIRST" --until "$LAST")

sql() { as root mariadb --skip-ssl -S $CLUSTER/run/database/socket slurm_acct_db -Ne "SET sql_mode = ''; $1"; }
tres() { echo "', (SELECT id FROM tres_table WHERE name = '$1'), '"; }

# past JOB USER PROJECT PARTITION STATE START HOURS TRES [ASSIGNMENTS]: SQL for a run in Slurm's database, which waited for a minute.
past() {
    local start
    start=$(date -d "$6" +%s)
    echo "INSERT INTO lab_job_table SET id_job = $1, account = '$3', \`partition\` = '$4', state = $5, nodelist = 'n1',
        id_assoc = (SELECT id_assoc FROM lab_assoc_table WHERE acct = '$3' AND user = '$2'), time_submit = $start - 7200,
        time_eligible = $start - 60, time_start = $start, time_end = if($5 = 1, 0, $start + $7 * 3600), tres_alloc = concat('1=2$8') ${9-};"
}

write_past_jobs() {
    local whole typed shard slice running=1 completed=3 cancelled=4 preempted=8 requeued=1024
    whole=",$(tres gpu)" typed=",$(tres gpu:h100)" shard=",$(tres shard)" slice=",$(tres mig:h100_1g.10gb)"
    sql "$(
        past 101 demo1 vision main $completed "$FIRST 00:00 5 hours ago" 8 "$whole=2$typed=2"
        past 102 demo1 vision main $completed "$MIDDLE 00:00 3 hours ago" 10 "$whole=4"
        past 103 demo2 secret main $completed "$LAST 22:00" 2 "$whole=1"
        past 104 demo2 secret main $running "$LAST 20:00" 0 "$whole=1"
        past 105 demo1 vision main $requeued "$FIRST 10:00" 1 "$whole=1"
        past 105 demo1 vision main $preempted "$FIRST 14:00" 2 "$whole=1"
        past 105 demo1 vision main $completed "$MIDDLE 14:00" 3 "$whole=1"
        for task in 1 2 3; do past $((110 + task)) demo1 vision main $completed "$MIDDLE 08:00" 1 "$whole=1" ", id_array_job = 113, id_array_task = $task"; done
        past 120 demo2 secret shared $completed "$MIDDLE 09:00" 8 "$shard=1"
        past 121 demo1 vision main $completed "$MIDDLE 09:00" 7 "$slice=2"
        past 122 demo1 vision main $cancelled "$MIDDLE 09:00" 0 "$whole=1"
        past 123 demo1 vision main $completed "$MIDDLE 09:00" 5 ""
        past 124 demo1 vision main $completed "$FIRST 00:00 9 hours ago" 4 "$whole=4"
    )"
}

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes:
  n1: {cores: 16, memory: 64 GB, gpus: [{type: h100, count: 4, price: 2 EUR}, {type: h100, count: 1, memory: 80 GB, mig: 7x1g.10gb}]}
  s1: {cores: 8, memory: 64 GB, gpus: {type: l40s, count: 1}}
scheduling:
  preemptible: {warning: 1s}
  partitions:
    main: {nodes: n1, default: true}
    shared: {nodes: s1, jobs_per_gpu: 4}
projects: {general: {title: Everybody else}}
mail: {relay: "localhost:2525"}
reports: {electricity_price: 0.25 EUR, mail_to: dean@example.org, mail_leaders: true}
END
    start_rehearsal "$BATS_FILE_TMPDIR/site.yaml"
    find_portal
    tarn project create vision --leader demo1
    tarn project create secret --leader demo2
    tarn user set demo1 --name "$HOSTILE" --email demo1@example.org
    write_past_jobs
    tarn project rename vision sight
    as root $CLUSTER/run/etc/tarn-monitor history put <<END
{"node": "n1", "samples": [{"at": $(date -d "$MIDDLE +10 days" +%s), "seconds": $((5 * 86400)), "cluster": {"gpus": 6},
  "gpus": [{"index": 0, "type": "h100", "power": 500}], "areas": {"home": {"used": 1e12, "size": 4e12}},
  "outages": [{"node": "n1", "from": $(date -d "$MIDDLE +6 days" +%s), "until": $(($(date -d "$MIDDLE +6 days" +%s) + 7200)),
               "reason": "job 103 of demo2 <hung>", "gpus": {"h100": 5}}]}]}
END
}

teardown_file() { stop_rehearsal; }
setup() { need_root; }

# by_sacct FIRST_DAY LAST_DAY: the jobs that started, and the GPU hours and core hours.
by_sacct() {
    local from until
    from=$(date -d "$1" +%s) until=$(date -d "$2 +1 day" +%s)
    as root env SLURM_TIME_FORMAT=%s sacct -aXDnP -S "uts$from" -E "uts$until" -o start,elapsedraw,alloctres |
        awk -F'|' -v from="$from" -v until="$until" '
            function count(name) { return match($3, name "=[0-9]+") ? substr($3, RSTART + length(name) + 1) + 0 : 0 }
            $3 && $1 + 0 && $1 < until {
                hours = (($1 + $2 < until ? $1 + $2 : until) - ($1 > from ? $1 : from)) / 3600
                jobs += $1 >= from
                gpu += hours * (count("gres/gpu") + count("gres/shard") / 4 + count("h100_1g.10gb") / 7)
                cores += hours * count("cpu")
            }
            END { printf "[%d, %.6f, %.6f]\n", jobs, gpu, cores }'
}

# agrees FIRST_DAY LAST_DAY: each table of the report adds up to what sacct and `tarn usage` say.
agrees() {
    local expected
    expected=$(by_sacct "$@")
    echo "sacct has $expected"
    { tarn report --from "$1" --until "$2" --json && tarn usage --from "$1" --until "$2" --json; } | jq -se --argjson expected "$expected" '
        [(.[0] | [.totals], .projects, .people, .months, .periods, .gpu_types + [.without_gpus]), .[1].rows] |
        map([(map(.jobs) | add), (map(.gpu_hours) | add), (map(.core_hours) | add), length] | debug |
            . as $sums | range(3) | ($sums[.] - $expected[.] | fabs) <= 0.00006 * $sums[3]) | all and $expected[0] > 0'
}

@test "the totals are those of sacct and tarn usage, for every kind of job and at the range's edges" {
    agrees "$FIRST" "$LAST"
    agrees "$MIDDLE" "$MIDDLE"
    tarn report "${RANGE[@]}" --json >"$BATS_TEST_TMPDIR/report.json"
    shows() { equal "$(jq -c "$1" "$BATS_TEST_TMPDIR/report.json")" "$2"; }
    shows '.projects | map([.project, .gpu_hours, .cost])' '[["sight",57,114],["secret",8,16]]'
    shows '.gpu_types | map([.type, .gpus])' '[["h100",5],["l40s",1]]'
    shows '.totals | [.wait_median_seconds, .energy_kwh, .energy_cost, .out_of_service_gpu_hours, .gpu_busy_percent]' '[60,60,15,10,null]'
    shows '.totals.energy_coverage_percent * .totals.capacity_gpu_hours / 100 | round' 120
    shows '.periods[0] | [.energy_kwh, .energy_coverage_percent, .out_of_service_gpu_hours]' '[null,0,null]'
    shows '.storage | map([.area, (.used_bytes / 1e10 | round)])' '[["home",100]]'
}

@test "a leader gets their own projects and nothing of any other, in each format and by each route" {
    sign_in demo1
    for said in "$(user tarn report --out -)" "$(user tarn report --csv)" "$(user tarn report --json --project VISION)" \
        "$(api demo1 GET /report)" "$(api demo1 GET /report.html)" "$(api demo1 GET /report.csv)"; do
        contains "$said" sight
        [[ $said != *secret* && $said != *demo2* ]]
    done
    equal "$(tarn report --project general --json | jq -r '.scope[0].title')" "Everybody else"
    equal "$(tarn report --from 2001 --json | jq '.first_day == .periods[0].from[:10] and .first_day > "2002"')" true
    contains "$(tarn report --out -)" "job 103 of demo2 &lt;hung&gt;"
    for project in secret general absent; do
        run -1 user tarn report --project $project --json
        contains "$output" "demo1 leads no such project"
    done
    contains "$(api demo1 GET '/report.html?project=secret' || true)" "demo1 leads no such project"
    run -1 user tarn report --mail
    contains "$output" sudo
}

@test "the page and the CSV are written here, keep text as text, and take days as people type them" {
    cd "$BATS_TEST_TMPDIR"
    tarn report "${RANGE[@]}" --out page.html
    contains "$(<page.html)" "&quot;&lt;img src=x&gt;&quot;"
    run -1 grep -Ei '<(script|img|link|iframe)|href=|url\(|@import' page.html
    tarn report --from "$(date -d "$FIRST" '+%-d %b %Y')" --until "$(date -d "$LAST" '+%B %-d, %Y')" --out figures.CSV
    equal "$(python3 -c 'import csv
for row in csv.DictReader(open("figures.CSV")):
    if (row["table"], row["user"]) == ("people", "demo1"): print(row["name"], row["gpu_hours"])')" "'$HOSTILE 57"
    contains "$(tarn report --from 2020-01-01 --until 2020-12-31 --out -)" "No job ran in this time."
    refuses() { run ! tarn report "${@:2}" && contains "$output" "$1"; }
    refuses "give --out FILE.html"
    refuses "print that to a PDF" --out report.pdf
    refuses "cannot write absent/report.html" --out absent/report.html
    refuses "--from is after the last day" --from "$LAST" --until "$FIRST" --out new.html
    refuses "is not a day" --from soon --out new.html
    refuses "there is no such project" --project absent --out new.html
    [ ! -e new.html ]
}

@test "last month's report is mailed once, whole to those that the site names and in part to leaders" {
    as root tee /tmp/post.py <"$BATS_TEST_DIRNAME/post.py" >/dev/null
    as root sh -ec 'cd /tmp; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -keyout key.pem -out certificate.pem 2>/dev/null
        setsid --fork /usr/bin/python3 post.py post.log certificate.pem key.pem </dev/null >post.out 2>&1'
    eventually 60 as root test -e /tmp/post.log
    tarn report --mail
    contains "$(tarn report --mail)" "No report for ${MIDDLE%-01} is due."
    page_of() { as root cat /tmp/post.log | jq -ser --arg to "$1" ".[] | select(.to == \$to) | .attachments[\"lab-${MIDDLE%-01}.html\"] | values"; }
    eventually 60 page_of dean@example.org >/dev/null
    eventually 60 page_of demo1@example.org >/dev/null
    equal "$(page_of dean@example.org | grep -c '</html>')" 1
    contains "$(page_of dean@example.org)" secret
    contains "$(page_of demo1@example.org)" "<title>sight, $(date -d "$MIDDLE" '+%B %Y')</title>"
    [[ $(page_of demo1@example.org) != *secret* ]]
}

# bats test_tags=slow
@test "the portal shows the report, and the page fits a phone and prints on A4 and Letter" {
    in_chromium report.js "$FIRST" "$LAST" "$BATS_TEST_TMPDIR/report.html"
}

# bats test_tags=slow
@test "a member who leads nothing is refused, and a report says up to when it knows while the accounting is down" {
    add_user ann --project sight
    run -1 as ann tarn report --json
    contains "$output" "ann leads no project; 'tarn usage' shows"
    break_command sacct
    run -0 tarn report --out -
    mend_command sacct
    contains "$output" '<p class="note">This report lacks the use after'
}

# bats test_tags=slow
@test "real jobs that are preempted, requeued, sliced, shared or in an array count as in sacct" {
    sql "UPDATE lab_job_table SET state = 3, time_end = time_start + 4 * 3600 WHERE id_job = 104"
    borrowed=$(occupy -A sight --qos=preemptible --gpus=h100:4)
    await_state "$borrowed" RUNNING
    sleep 2
    user srun -Q -A sight --gpus=h100:4 sleep 2
    as root scontrol update "job=$borrowed" starttime=now
    await_state "$borrowed" RUNNING 200
    submit -A sight -o /dev/null --wait --array=1-3 --gpus=h100_1g.10gb:1 --wrap 'sleep 2'
    user srun -Q -A sight -p shared --gpus=1 sleep 4
    clear_queue
    eventually 60 agrees "$(date -d yesterday +%F)" "$(date +%F)"
    (($(as root sacct -XDnP -j "$borrowed" | wc -l) >= 2))
}

# bats test_tags=slow
@test "three years of jobs from before the record began are read in several spans, and outlast a restore of the head" {
    sql "INSERT INTO lab_job_table (id_job, id_assoc, account, \`partition\`, state, nodelist, time_submit, time_eligible, time_start, time_end, tres_alloc)
        SELECT 100000 + seq, id_assoc, acct, 'main', 3, 'n1', at - 50, at - 50, at, at + 1 + seq % 97 * 3000, concat('1=3,$(tres gpu)=', 1 + seq % 4)
        FROM (SELECT seq, unix_timestamp() - 10 * 86400 - seq * 3500 AS at FROM seq_1_to_25000) AS made, lab_assoc_table WHERE acct = 'secret' AND user = 'demo2'"
    # The last release kept no record of its own.
    as root runuser -u tarn-gate -- sqlite3 -cmd '.timeout 60000' $CLUSTER/store/store.db \
        "DELETE FROM charges; UPDATE counters SET value = 0 WHERE name = 'charged_until'"
    agrees "$(day "-36 months")" "$LAST"
    before=$(tarn report --from "$(day "-36 months")" --until "$LAST" --json | jq -c '.totals, .projects')
    as root sh -ec 'tarn head backup; tarn down; tarn head restore'
    equal "$(tarn report --from "$(day "-36 months")" --until "$LAST" --json | jq -c '.totals, .projects')" "$before"
    agrees "$(day "-20 months")" "$LAST"
}

# bats test_tags=slow
@test "a personal cluster reports on its owner's jobs" {
    own() { TARN_STATE=$BATS_TEST_TMPDIR/own tarn "$@"; }
    own up --personal
    own exec -- srun -Q sleep 2
    has_job() { own report --json | jq -e '.totals | .jobs == 1 and .core_hours > 0 and .capacity_core_hours >= .core_hours'; }
    eventually 30 has_job
    contains "$(own report --out -)" "1 person started 1 job"
}

teardown() { [ ! -d "$BATS_TEST_TMPDIR/own" ] || TARN_STATE=$BATS_TEST_TMPDIR/own tarn down; }
