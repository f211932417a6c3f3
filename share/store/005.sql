ALTER TABLE people ADD COLUMN password_hash TEXT;
ALTER TABLE applicants ADD COLUMN password_hash TEXT;

-- Secrets that stand for somebody in the portal. No id is used twice: apps' cookies name them.
CREATE TABLE passes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL, -- 'browser' or 'token'; or 'link' or 'reset', which work once
    person TEXT NOT NULL, -- or the operator's account
    label TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL
);
CREATE INDEX passes_by_person ON passes (person);

CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    began INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    ended INTEGER
);

-- What a job had used by a moment: on all its nodes, or of its GPUs on one.
CREATE TABLE use_points (
    job INTEGER NOT NULL,
    at INTEGER NOT NULL,
    node TEXT NOT NULL, -- '' for the first kind
    person TEXT NOT NULL,
    work INTEGER NOT NULL, -- milliseconds of a core, or of a GPU, since its start
    measured INTEGER NOT NULL, -- as in gpu_runs
    bytes INTEGER NOT NULL,
    PRIMARY KEY (job, at, node)
) WITHOUT ROWID;
CREATE INDEX use_points_by_time ON use_points (at);
