-- The history of the cluster's figures. Times are seconds since the epoch, by the head's clock.

-- Each resolution keeps its newest slots. It has all that was measured from "since" on.
CREATE TABLE resolutions (
    step INTEGER PRIMARY KEY, -- seconds; each is a multiple of the one before
    kept INTEGER NOT NULL,
    since INTEGER NOT NULL DEFAULT 0
);
INSERT INTO resolutions (step, kept) VALUES (60, 10080), (600, 8640), (3600, 9600), (86400, 3660);

-- The slots that have any points.
CREATE TABLE slots (
    step INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (step, at)
) WITHOUT ROWID;

-- A GPU that is replaced by one of another type becomes another subject.
CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    node TEXT NOT NULL COLLATE NOCASE,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    stand_in INTEGER NOT NULL,
    UNIQUE (kind, node, name, type, stand_in)
);

-- Points are in the order of time, so a sample changes only a few pages. src/lib/history/metrics.c
-- says what the columns are. An average is stored as the sum of the value over the seconds.
CREATE TABLE points (
    step INTEGER NOT NULL,
    at INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    seconds INTEGER NOT NULL, -- how much of the slot was measured
    v0 INTEGER, v1 INTEGER, v2 INTEGER, v3 INTEGER, v4 INTEGER, v5 INTEGER,
    v6 INTEGER, v7 INTEGER, v8 INTEGER, v9 INTEGER, v10 INTEGER,
    PRIMARY KEY (step, at, subject)
) WITHOUT ROWID;

CREATE TABLE latest (
    kind TEXT NOT NULL, -- node, area or cluster
    name TEXT NOT NULL COLLATE NOCASE,
    at INTEGER NOT NULL,
    sample TEXT NOT NULL, -- JSON
    PRIMARY KEY (kind, name)
);

-- The last sample that was taken from each machine's spool.
CREATE TABLE spools (
    id TEXT PRIMARY KEY,
    serial INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    node TEXT NOT NULL COLLATE NOCASE,
    gpu INTEGER,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX events_of_node ON events (node, at);

CREATE TABLE outages (
    id INTEGER PRIMARY KEY,
    node TEXT NOT NULL COLLATE NOCASE,
    gpu INTEGER,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL, -- or when it was last seen
    ongoing INTEGER NOT NULL,
    counted INTEGER NOT NULL, -- 0 while a drained node still has jobs, or a GPU's node is out too
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    gpus TEXT NOT NULL -- JSON: {type: count}
);
CREATE INDEX ongoing_outages ON outages (node) WHERE ongoing;

CREATE TABLE job_gpus (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    node TEXT NOT NULL COLLATE NOCASE,
    gpu INTEGER NOT NULL,
    attempt INTEGER NOT NULL, -- its start by the node's own clock
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL, -- or when it was last seen
    running INTEGER NOT NULL,
    shared INTEGER NOT NULL,
    person TEXT NOT NULL,
    UNIQUE (job, node, gpu, attempt)
);
CREATE INDEX job_gpus_of_node ON job_gpus (node, ended);
