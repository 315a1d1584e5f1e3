//! The server's database. A write is on disk before its method returns.

use super::secrets::{self, hash};
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior, params};
use serde::Serialize;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use stillroom_extract::tale::Tale;
use stillroom_read::store::{self, Access};

/// Entry N takes the schema from version N to N + 1.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
const OWNER: i64 = 1;
const DAY: i64 = 24 * 60 * 60;
pub const CODE_SECONDS: i64 = 600;
pub const SESSION_SECONDS: i64 = 30 * DAY;

pub struct Store(Mutex<Connection>);

#[derive(Serialize)]
pub struct User {
    pub id: i64,
    pub name: String,
    pub is_owner: bool,
}

/// A tale or a key in a list.
#[derive(Serialize)]
pub struct Listing {
    pub id: String,
    pub title: String,
    pub created: String,
}

#[derive(Clone, Copy)]
pub enum Token {
    Invitation,
    Session,
    Key,
}

impl Token {
    fn name(self) -> &'static str {
        ["invitation", "session", "key"][self as usize]
    }
}

pub enum Joined {
    As(i64),
    NameTaken,
    NoInvitation,
}

pub enum Poll {
    Pending,
    Denied,
    Expired,
    Key(String),
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("distill.sqlite");
        let open = || -> Result<Self> {
            if !path.exists() {
                // SQLite gives its side files the mode of this one.
                store::create_folder(folder, Access::Private)?;
                _ = store::create(&path, b"");
            }
            let mut database = Connection::open(&path)?;
            database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
            let migration = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let version: usize = migration.pragma_query_value(None, "user_version", |row| row.get(0))?;
            ensure!(version <= MIGRATIONS.len(), "its schema is version {version}; upgrade distill");
            MIGRATIONS[version..].iter().try_for_each(|step| migration.execute_batch(step))?;
            migration.pragma_update(None, "user_version", MIGRATIONS.len())?;
            migration.commit()?;
            Ok(Self(Mutex::new(database)))
        };
        open().with_context(|| format!("cannot open {}", path.display()))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        Ok(tokio::task::block_in_place(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))?)
    }

    fn one<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.with(|database| database.prepare_cached(sql)?.query_row(values, read).optional())
    }

    fn changes(&self, sql: &str, values: impl Params) -> Result<bool> {
        self.with(|database| Ok(database.prepare_cached(sql)?.execute(values)? > 0))
    }

    fn listings(&self, columns_and_source: &str, user: i64) -> Result<Vec<Listing>> {
        let sql = format!(
            "SELECT strftime('%Y-%m-%dT%H:%M:%SZ', created, 'unixepoch'), {columns_and_source} ORDER BY rowid DESC"
        );
        let listing = |row: &Row| Ok(Listing { created: row.get(0)?, id: row.get(1)?, title: row.get(2)? });
        self.with(|database| database.prepare_cached(&sql)?.query_map([user], listing)?.collect())
    }

    pub fn mint(&self, kind: Token, user: Option<i64>, label: &str) -> Result<String> {
        let (prefix, life) = [("", Some(7 * DAY)), ("", Some(SESSION_SECONDS)), ("stlr_", None)][kind as usize];
        let token = format!("{prefix}{}", secrets::token()?);
        self.changes("DELETE FROM tokens WHERE expires < unixepoch()", [])?;
        self.changes(
            "INSERT INTO tokens (hash, kind, user, label, expires) VALUES (?, ?, ?, ?, unixepoch() + ?)",
            params![hash(&token), kind.name(), user, label, life],
        )?;
        Ok(token)
    }

    /// A new key of the owner's.
    pub fn owner_key(&self, label: &str) -> Result<String> {
        self.mint(Token::Key, Some(OWNER), label)
    }

    /// While there is no owner, a fresh token that creates one. Earlier ones stop working.
    pub fn owner_invitation(&self) -> Result<Option<String>> {
        let is_unclaimed =
            self.one("SELECT 1 FROM users WHERE id = ? AND password IS NULL", [OWNER], |_| Ok(()))?.is_some();
        self.changes("DELETE FROM tokens WHERE kind = 'invitation' AND user = ?", [OWNER])?;
        is_unclaimed.then(|| self.mint(Token::Invitation, Some(OWNER), "")).transpose()
    }

    pub fn is_invitation(&self, token: &str) -> Result<bool> {
        Ok(self
            .one(
                "SELECT 1 FROM tokens WHERE hash = ? AND kind = 'invitation' AND expires > unixepoch()",
                [hash(token)],
                |_| Ok(()),
            )?
            .is_some())
    }

    pub fn join(&self, invitation: &str, name: &str, password_hash: &str) -> Result<Joined> {
        self.with(|database| {
            let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let spend = "DELETE FROM tokens WHERE hash = ? AND kind = 'invitation' AND expires > unixepoch() RETURNING user";
            let Some(reserved) = change.query_row(spend, [hash(invitation)], |row| row.get::<_, Option<i64>>(0)).optional()? else { return Ok(Joined::NoInvitation) };
            if change.query_row("SELECT 1 FROM users WHERE name = ?", [name], |_| Ok(())).optional()?.is_some() {
                return Ok(Joined::NameTaken);
            }
            let create = "INSERT INTO users VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name, password = excluded.password RETURNING id";
            let id = change.query_row(create, params![reserved, name, password_hash], |row| row.get(0))?;
            change.commit().map(|()| Joined::As(id))
        })
    }

    pub fn password_of(&self, name: &str) -> Result<Option<(i64, String)>> {
        self.one("SELECT id, password FROM users WHERE name = ?", [name], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn holder(&self, kind: Token, token: &str) -> Result<Option<User>> {
        let sql = "SELECT users.id, coalesce(name, 'owner') FROM tokens JOIN users ON users.id = user WHERE hash = ? AND kind = ? AND coalesce(expires > unixepoch(), 1)";
        self.one(sql, [&hash(token), kind.name()], |row| {
            Ok(User { id: row.get(0)?, name: row.get(1)?, is_owner: row.get::<_, i64>(0)? == OWNER })
        })
    }

    pub fn end_session(&self, token: &str) -> Result<bool> {
        self.changes("DELETE FROM tokens WHERE hash = ? AND kind = 'session'", [hash(token)])
    }

    pub fn keys(&self, user: i64) -> Result<Vec<Listing>> {
        self.listings("CAST(id AS TEXT), label FROM tokens WHERE kind = 'key' AND user = ?", user)
    }

    pub fn revoke_key(&self, user: i64, id: &str) -> Result<bool> {
        self.changes("DELETE FROM tokens WHERE kind = 'key' AND user = ? AND id = ?", params![user, id])
    }

    /// The device's secret, and the code for the person to confirm.
    pub fn start_device(&self) -> Result<(String, String)> {
        let (secret, code) = (secrets::token()?, secrets::user_code()?);
        self.changes("DELETE FROM devices WHERE expires < unixepoch()", [])?;
        self.changes(
            "INSERT INTO devices (hash, code_hash, expires) VALUES (?, ?, unixepoch() + ?)",
            params![hash(&secret), hash(&code), CODE_SECONDS],
        )?;
        Ok((secret, code))
    }

    pub fn decide_device(&self, code: &str, user: i64, approved: bool) -> Result<bool> {
        self.changes("UPDATE devices SET user = ?, approved = ? WHERE code_hash = ? AND approved IS NULL AND expires > unixepoch()", params![user, approved, hash(code)])
    }

    pub fn poll_device(&self, secret: &str) -> Result<Poll> {
        let spend = "DELETE FROM devices WHERE hash = ? AND approved IS NOT NULL AND expires > unixepoch() RETURNING user, approved";
        let is_waiting =
            || self.one("SELECT 1 FROM devices WHERE hash = ? AND expires > unixepoch()", [hash(secret)], |_| Ok(()));
        Ok(match self.one(spend, [hash(secret)], |row| Ok((row.get(0)?, row.get(1)?)))? {
            Some((user, true)) => Poll::Key(self.mint(Token::Key, Some(user), "distill login")?),
            Some((_, false)) => Poll::Denied,
            None => is_waiting()?.map_or(Poll::Expired, |()| Poll::Pending),
        })
    }

    /// The tale's id: a new one, or the one that it got when this user sent it before.
    pub fn put_tale(&self, user: i64, tale: &Tale) -> Result<String> {
        let (title, json) = (stillroom_model::text::one_line(&tale.title, 200), serde_json::to_vec(tale)?);
        self.changes("INSERT INTO tales (id, user, digest, title, json) VALUES (?, ?, ?, ?, ?) ON CONFLICT (user, digest) DO NOTHING", params![secrets::token()?, user, tale.digest, title, json])?;
        self.one("SELECT id FROM tales WHERE user = ? AND digest = ?", params![user, tale.digest], |row| row.get(0))?
            .context("the tale was revoked at once")
    }

    pub fn tale(&self, id: &str) -> Result<Option<Vec<u8>>> {
        self.one("SELECT json FROM tales WHERE id = ?", [id], |row| row.get(0))
    }

    pub fn has_tale(&self, id: &str) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM tales WHERE id = ?", [id], |_| Ok(()))?.is_some())
    }

    pub fn tales(&self, user: i64) -> Result<Vec<Listing>> {
        self.listings("id, title FROM tales WHERE user = ?", user)
    }

    pub fn revoke_tale(&self, user: i64, id: &str) -> Result<bool> {
        self.changes("DELETE FROM tales WHERE user = ? AND id = ?", params![user, id])
    }
}
