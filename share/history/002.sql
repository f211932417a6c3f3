-- The time of the last sample that met the job running, or 0.
ALTER TABLE job_gpus ADD COLUMN sampled INTEGER NOT NULL DEFAULT 0;
UPDATE job_gpus SET sampled = ended;

-- A GPU's point mixes all that ran in its slot. These have only the samples of one use of a GPU, for
-- the slots that it does not fill, which are mostly those of its start and its end.
CREATE TABLE job_points (
    step INTEGER NOT NULL,
    at INTEGER NOT NULL,
    subject INTEGER NOT NULL, -- in job_gpus
    seconds INTEGER NOT NULL,
    v0 INTEGER, v1 INTEGER, v2 INTEGER, v3 INTEGER, v4 INTEGER, v5 INTEGER,
    v6 INTEGER, v7 INTEGER, v8 INTEGER, v9 INTEGER, v10 INTEGER,
    PRIMARY KEY (step, at, subject)
) WITHOUT ROWID;
