CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT UNIQUE COLLATE NOCASE,
    password TEXT
);
-- The owner exists from the start, so that a script's key can be made before anyone has signed up.
INSERT INTO users (id) VALUES (1);

-- Invitations, browser sessions and API keys. Only a hash of each is kept.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    user INTEGER REFERENCES users,
    label TEXT NOT NULL,
    created INTEGER NOT NULL DEFAULT (unixepoch()),
    expires INTEGER
);

CREATE TABLE devices (
    hash TEXT PRIMARY KEY,
    code_hash TEXT NOT NULL UNIQUE,
    expires INTEGER NOT NULL,
    user INTEGER REFERENCES users,
    approved INTEGER
);

CREATE TABLE tales (
    id TEXT PRIMARY KEY,
    user INTEGER NOT NULL REFERENCES users,
    digest TEXT NOT NULL,
    title TEXT NOT NULL,
    created INTEGER NOT NULL DEFAULT (unixepoch()),
    json BLOB NOT NULL,
    UNIQUE (user, digest)
);
