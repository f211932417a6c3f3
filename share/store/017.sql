-- The tokens of newcomers who have been given an account. Such a token only shows how their requests were decided.
CREATE TABLE admitted_tokens (token_hash TEXT PRIMARY KEY, email TEXT NOT NULL, expires INTEGER NOT NULL);
