-- Limits that differ from the site file's. NULL leaves one as that has it, and 0 lifts it.
CREATE TABLE quotas (
    area TEXT NOT NULL,
    holder TEXT NOT NULL, -- a person or a project, by the area
    bytes INTEGER,
    files INTEGER,
    PRIMARY KEY (area, holder)
);
