-- How a job used its GPUs on one node. A requeued job, or a meter that restarts, adds a row.
CREATE TABLE gpu_runs (
    job INTEGER NOT NULL,
    node TEXT NOT NULL,
    began INTEGER NOT NULL,
    seen INTEGER NOT NULL,
    person TEXT NOT NULL,
    project TEXT NOT NULL,
    gpus INTEGER NOT NULL,
    unused INTEGER NOT NULL,   -- of those, how many never worked
    measured INTEGER NOT NULL, -- milliseconds, summed over the GPUs
    busy INTEGER NOT NULL,     -- the same, times their utilisation
    peak INTEGER NOT NULL,     -- bytes, on one GPU
    size INTEGER NOT NULL,     -- of that GPU; 0 if it shares the node's memory
    idle INTEGER NOT NULL,     -- seconds since any of them worked
    has_ended INTEGER NOT NULL,
    held INTEGER NOT NULL,     -- bytes, if the guard ended the job for them
    allowed INTEGER NOT NULL,  -- and its limit then
    warned INTEGER NOT NULL DEFAULT 0,
    ended_idle INTEGER NOT NULL DEFAULT 0, -- seconds, if it was ended for them
    PRIMARY KEY (job, node, began)
) WITHOUT ROWID;
CREATE INDEX gpu_runs_by_time ON gpu_runs (began);
