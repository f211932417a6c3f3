-- Names that projects had before a rename. Slurm's history still uses them, so no other project may
-- take one.
CREATE TABLE former_names (name TEXT PRIMARY KEY, project TEXT NOT NULL REFERENCES projects);
CREATE INDEX former_names_by_project ON former_names (project);

-- The share and last day that a project made by command had when the site file took it over. A
-- rollback restores them. The state of a project may now also be 'closed', by an administrator.
ALTER TABLE projects ADD COLUMN saved_share INTEGER;
ALTER TABLE projects ADD COLUMN saved_ends TEXT;
