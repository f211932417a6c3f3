-- What each run of a job is charged. A requeued or resized job has several runs, and a run on GPUs of several types has a
-- part for each. A row follows its run until that ends, and then never changes. Its rate never changes at all.
CREATE TABLE charges (
    job INTEGER NOT NULL,
    submitted INTEGER NOT NULL, -- Slurm tells a job's runs apart by this
    part INTEGER NOT NULL,
    account TEXT NOT NULL, -- the project's name at the time
    person TEXT NOT NULL,
    partition TEXT NOT NULL,
    cores INTEGER NOT NULL, -- all are in part 0
    gpus INTEGER NOT NULL,  -- whole ones, or shards
    gpu_type TEXT NOT NULL, -- '' if it is not known
    is_shared INTEGER NOT NULL,
    rate REAL NOT NULL, -- the GPU hours that are charged for one of them for an hour
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,     -- or when it was last seen
    suspended INTEGER NOT NULL, -- seconds, which are not charged
    state TEXT NOT NULL,        -- 'running', 'suspended' or 'ended'
    PRIMARY KEY (job, submitted, part)
) WITHOUT ROWID;
CREATE INDEX charges_by_start ON charges (started);
CREATE INDEX charges_of_gpus ON charges (account, ended, started, suspended, gpus, rate) WHERE gpus > 0;

-- When those seconds were, to within the time between two readings of Slurm's records.
CREATE TABLE suspensions (
    job INTEGER NOT NULL,
    submitted INTEGER NOT NULL,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    PRIMARY KEY (job, submitted, began)
) WITHOUT ROWID;

-- All shared partitions of the site, from each moment at which they changed.
CREATE TABLE gpu_sharing (
    since INTEGER NOT NULL,
    partition TEXT NOT NULL,
    jobs_per_gpu INTEGER NOT NULL,
    PRIMARY KEY (since, partition)
) WITHOUT ROWID;

INSERT INTO counters VALUES ('charged_until', 0);

-- The peak of a job's cgroup on one node, in its last run there.
CREATE TABLE memory_peaks (
    job INTEGER NOT NULL,
    node TEXT NOT NULL,
    person TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (job, node)
) WITHOUT ROWID;
CREATE INDEX memory_peaks_by_time ON memory_peaks (at);

-- The latest warning of the purge about each directory, and whether it has reached its owner.
CREATE TABLE purge_warnings (
    path TEXT PRIMARY KEY,
    holder TEXT NOT NULL, -- a person or a project
    is_project INTEGER NOT NULL,
    token TEXT NOT NULL UNIQUE, -- by which the purge knows what the warning listed
    delivered INTEGER,          -- when its mail was accepted or its notice was shown
    held TEXT NOT NULL          -- what would have moved by now if it had been delivered, in words; or ''
);
ALTER TABLE outbox ADD COLUMN purge_warning TEXT; -- the token of the warning that this message is
CREATE INDEX outbox_by_purge_warning ON outbox (purge_warning) WHERE purge_warning IS NOT NULL;
