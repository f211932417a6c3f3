-- The joules that a job's GPUs drew while they were measured; 0 if that is not known.
ALTER TABLE gpu_runs ADD COLUMN energy INTEGER NOT NULL DEFAULT 0;

-- The charges are kept in the order of their ends, so that a report reads one stretch of the table. 008.sql and 012.sql
-- describe the columns that have no comment here.
CREATE TABLE new_charges (
    ended INTEGER NOT NULL,
    job INTEGER NOT NULL,
    submitted INTEGER NOT NULL,
    part INTEGER NOT NULL,
    started INTEGER NOT NULL,
    account TEXT NOT NULL,
    person TEXT NOT NULL,
    cores INTEGER NOT NULL,
    gpus INTEGER NOT NULL,
    gpu_type TEXT NOT NULL,
    rate REAL NOT NULL,
    suspended INTEGER NOT NULL,
    weight REAL NOT NULL,
    price REAL,
    currency TEXT,
    waited INTEGER,                      -- seconds from when Slurm could have started it; NULL if that is not known
    measured INTEGER NOT NULL DEFAULT 0, -- these three are the part's share of the sums in gpu_runs, which forgets them
    busy INTEGER NOT NULL DEFAULT 0,
    energy INTEGER NOT NULL DEFAULT 0,
    partition TEXT NOT NULL,
    is_shared INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (ended, job, submitted, part)
) WITHOUT ROWID;
INSERT INTO new_charges
SELECT ended, job, submitted, part, started, account, person, cores, gpus, gpu_type, rate, suspended, weight, price, currency,
       NULL, 0, 0, 0, partition, is_shared, state FROM charges;
DROP TABLE charges;
ALTER TABLE new_charges RENAME TO charges;
CREATE UNIQUE INDEX charges_of_jobs ON charges (job, submitted, part);
CREATE INDEX charges_by_start ON charges (started);
CREATE INDEX charges_of_gpus ON charges (account, ended, person, started, suspended, gpus, rate, weight) WHERE gpus > 0;
CREATE INDEX charges_of_people ON charges (person, ended, account, started, suspended, gpus, rate, weight) WHERE gpus > 0;

-- The next reading starts from the beginning, and fills in the new columns.
UPDATE counters SET value = 0 WHERE name = 'charged_until';

-- What the site's nodes have, from each moment at which that changed.
CREATE TABLE capacity (
    since INTEGER PRIMARY KEY,
    hardware TEXT NOT NULL -- {"cores": COUNT, "gpus": {TYPE: COUNT}}
);

-- The monthly reports that have been put in the outbox.
CREATE TABLE mailed_reports (
    month TEXT NOT NULL,
    recipient TEXT NOT NULL,
    leader TEXT NOT NULL, -- whose projects it covers; '' for the whole cluster
    PRIMARY KEY (month, recipient, leader)
) WITHOUT ROWID;
ALTER TABLE outbox ADD COLUMN attachment_name TEXT;
ALTER TABLE outbox ADD COLUMN attachment TEXT; -- an HTML page
