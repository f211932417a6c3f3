-- Names never change and rows of people and projects are never deleted, so no name or id is reused.
-- Moments are seconds since the epoch.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
INSERT INTO counters VALUES ('revision', 0), ('next_id', 0);

CREATE TABLE people (
    name TEXT PRIMARY KEY,
    uid INTEGER UNIQUE, -- only where tarn made the account
    email TEXT UNIQUE,
    full_name TEXT NOT NULL DEFAULT '',
    is_disabled INTEGER NOT NULL DEFAULT 0,
    is_claimed INTEGER NOT NULL DEFAULT 0, -- they have had a key
    totp_secret TEXT,
    totp_step INTEGER -- of the last code that was used; NULL until the first
);
CREATE INDEX people_by_name_in_any_case ON people (name COLLATE NOCASE);

CREATE TABLE keys (
    person TEXT NOT NULL REFERENCES people,
    fingerprint TEXT NOT NULL,
    key TEXT NOT NULL,
    comment TEXT NOT NULL,
    PRIMARY KEY (person, fingerprint)
);

CREATE TABLE recovery_codes (person TEXT NOT NULL REFERENCES people, hash TEXT NOT NULL, PRIMARY KEY (person, hash));

CREATE TABLE projects (
    name TEXT PRIMARY KEY,
    gid INTEGER NOT NULL UNIQUE,
    state TEXT NOT NULL DEFAULT 'open', -- or 'ended', or 'dropped' from the site file
    is_declared INTEGER NOT NULL DEFAULT 0, -- in the site file
    share INTEGER NOT NULL DEFAULT 1,
    is_course INTEGER NOT NULL DEFAULT 0,
    ends TEXT, -- its last day, as YYYY-MM-DD
    within TEXT REFERENCES projects,
    code_hash TEXT,
    budget_minutes INTEGER,
    budget_per TEXT,
    budget_from INTEGER,
    budget_until INTEGER
);

CREATE TABLE grants (project TEXT NOT NULL REFERENCES projects, at INTEGER NOT NULL, minutes INTEGER NOT NULL);
CREATE INDEX grants_by_project ON grants (project);

CREATE TABLE memberships (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    person TEXT NOT NULL REFERENCES people,
    is_leader INTEGER NOT NULL DEFAULT 0,
    UNIQUE (project, person)
);
CREATE INDEX memberships_by_person ON memberships (person);

-- With what an open project gives in the one that it is within.
CREATE VIEW places AS
SELECT 2 * id AS rank, project, person, is_leader FROM memberships
UNION ALL
SELECT 2 * id + 1, within, person, 0 FROM memberships JOIN projects ON name = project
WHERE state = 'open' AND within IS NOT NULL;

-- A row for each token that was mailed to an address.
CREATE TABLE applicants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    email TEXT NOT NULL,
    full_name TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    expires INTEGER NOT NULL,
    is_confirmed INTEGER NOT NULL DEFAULT 0,
    keys TEXT -- as they were given
);
CREATE INDEX applicants_by_email ON applicants (email);

CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending', -- or 'approved', 'denied', 'closed'
    person TEXT REFERENCES people,
    applicant INTEGER REFERENCES applicants ON DELETE SET NULL,
    email TEXT, -- of an applicant
    full_name TEXT,
    project TEXT REFERENCES projects,
    subject TEXT NOT NULL,
    amount INTEGER, -- bytes of quota, or minutes
    reason TEXT NOT NULL,
    created INTEGER NOT NULL,
    decider TEXT,
    verdict TEXT
);
CREATE INDEX requests_by_state ON requests (state, person);
CREATE INDEX requests_by_applicant ON requests (applicant);

CREATE TABLE replies (request INTEGER NOT NULL REFERENCES requests, at INTEGER NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX replies_by_request ON replies (request);

-- What counts against a rate limit, for an hour.
CREATE TABLE attempts (what TEXT NOT NULL, at INTEGER NOT NULL);
CREATE INDEX attempts_by_what ON attempts (what, at);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recipient TEXT NOT NULL, -- an address, 'root' or 'webhook'
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    created INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    next_try INTEGER NOT NULL DEFAULT 0,
    failure TEXT
);
CREATE INDEX outbox_by_next_try ON outbox (next_try);

-- What the administrators were told of, for as long as it lasts.
CREATE TABLE alerts (what TEXT PRIMARY KEY);

CREATE TABLE audit (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL, detail TEXT NOT NULL);
