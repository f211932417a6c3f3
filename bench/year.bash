# shellcheck shell=bash
# Starts a rehearsal with the made-up year of bench/year.py. The caller defines tarn and sets $root.
# shellcheck disable=SC2154

CLUSTER=/var/lib/tarn/cluster
on_head() { tarn rehearse exec -- "$@"; }
in_accounting() { on_head mariadb --skip-ssl --local-infile -S $CLUSTER/run/database/socket slurm_acct_db -Ne "$1"; }
in_store() { on_head runuser -u tarn-gate -- sqlite3 -cmd '.timeout 60000' $CLUSTER/store/store.db "$@"; }

# start_year JOBS: in the current directory. The head's monitor stays down, so the next report is the first reading.
start_year() {
    "$root/bench/year.py" "$1" .
    tarn rehearse start --nodes 1 site.yaml
    tarn project import general - <roster.csv
    on_head s6-svc -d -wd $CLUSTER/run/services/monitor
    on_head $CLUSTER/run/etc/tarn-monitor history put <history.json >/dev/null
    on_head install -m 644 /dev/stdin /tmp/meter.csv <meter.csv
    in_store 'CREATE TEMP TABLE m (job, node, began, seen, person, project, gpus, measured, busy, energy)' '.import --csv /tmp/meter.csv m' \
        'INSERT INTO gpu_runs (job, node, began, seen, person, project, gpus, measured, busy, energy, unused, peak, size, idle, has_ended, held, allowed)
         SELECT *, 0, 0, 0, 0, 1, 0, 0 FROM m'
    in_accounting "SET sql_mode = '';
        CREATE TEMPORARY TABLE made (job INT, person CHAR(32), project CHAR(32), submit INT, start INT, end INT, cores INT, kind CHAR(8), gpus INT);
        LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE made;
        INSERT INTO institute_assoc_table (user, acct, deleted) SELECT DISTINCT person, project, 1 FROM made WHERE project != 'general';
        CREATE TEMPORARY TABLE known (person CHAR(32), project CHAR(32), PRIMARY KEY (person, project))
            SELECT user AS person, acct AS project, id_assoc AS id FROM institute_assoc_table;
        SELECT id INTO @gpu FROM tres_table WHERE name = 'gpu';
        INSERT INTO institute_job_table (id_job, id_assoc, account, job_name, \`partition\`, state, nodelist, nodes_alloc, cpus_req,
            time_submit, time_eligible, time_start, time_end, tres_alloc)
        SELECT STRAIGHT_JOIN job, known.id, project, 'train', 'main', 3, concat(if(gpus, kind, 'l40s'), '-1'), 1, cores, submit, submit, start, end,
            concat('1=', cores, ',4=1', if(gpus, concat(',', @gpu, '=', gpus), '')) FROM made JOIN known USING (person, project)" <jobs.tsv
}
