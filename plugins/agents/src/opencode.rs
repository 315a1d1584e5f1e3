//! OpenCode: its SQLite database, opened read-only while in use, and its JSON exports.
//!
//! The database also holds credentials. Only the session, message and part tables are ever queried.

use crate::{human, tools};
use anyhow::Result;
use rusqlite::{Connection, OpenFlags};
use std::path::{Path, PathBuf};
use stillroom_model::{Body, ContextKind, Event, Id, Origin, Outcome, Status, Time, Usage, Via};
use stillroom_read::{Environment, Head, Input, Json, Out, Parser, Reader};

const SQLITE: &[u8] = b"SQLite format 3\0";

pub struct OpenCode;

impl Reader for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.bytes().starts_with(SQLITE) || head.has_key("info") && head.has_key("messages") && head.contains("\"ses_")
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        let files = environment
            .folder("XDG_DATA_HOME", ".local/share")
            .join("opencode")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let is_database = |name: &str| name.starts_with("opencode") && name.ends_with(".db");
        let mut databases: Vec<PathBuf> =
            files.filter(|file| is_database(&file.file_name().to_string_lossy())).map(|file| file.path()).collect();
        databases.sort();
        databases
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        if input.head().bytes().starts_with(SQLITE) {
            return database(&input.path, out);
        }
        input.document(|export| {
            describe(export.get("info").pick(["id", "parentID", "directory", "title"]).map(Json::string), out);
            for entry in export.get("messages").items() {
                let mut message = Message::open(entry.get("info"), "", None, out);
                entry.get("parts").items().for_each(|part| message.part(part, out));
            }
        })
    }
}

fn describe([id, parent, cwd, title]: [Option<String>; 4], out: &mut Out) {
    let session = &mut out.session;
    session.origin = if parent.is_some() { Origin::Subagent } else { Origin::Native };
    (session.id, session.parent, session.cwd, session.title) = (id.unwrap_or_default(), parent, cwd, title);
}

fn database(path: &Path, out: &mut Out) -> Result<()> {
    let mut database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.busy_timeout(std::time::Duration::from_secs(3))?;
    // One transaction gives one consistent view while OpenCode writes.
    let database = database.transaction()?;
    database.query_row("SELECT count(*) FROM sqlite_master", [], |_| Ok(()))?;
    let has_rows = |table: &str| database.query_row(&format!("SELECT 1 FROM {table} LIMIT 1"), [], |_| Ok(())).is_ok();
    let is_current = has_rows("session_message");
    if !is_current && !has_rows("message") {
        return Ok(());
    }
    let table = if is_current && has_rows("session_v2") { "session_v2" } else { "session" };
    let mut sessions = database.prepare(&format!("SELECT * FROM {table} ORDER BY id"))?;
    let mut messages = database.prepare(match is_current {
        true => "SELECT * FROM session_message WHERE session_id = ? ORDER BY seq",
        false => "SELECT * FROM message WHERE session_id = ? ORDER BY id",
    })?;
    let mut parts = (!is_current && has_rows("part"))
        .then(|| database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY rowid"))
        .transpose()?;
    // Messages are numbered as the lines of a file would be.
    let (mut sessions, mut number) = (sessions.query([])?, 0);
    while let Some(session) = sessions.next()? {
        describe(["id", "parent_id", "directory", "title"].map(|column| session.get(column).ok()), out);
        let mut rows = messages.query([&out.session.id])?;
        while let Some(row) = rows.next()? {
            let (role, created) = (row.get("type").unwrap_or(String::new()), row.get("time_created").ok().map(Time));
            let opened =
                Parser::parse(row.get_ref("data")?.as_bytes()?, |data| Message::open(data, &role, created, out));
            number += 1;
            if opened.is_none() {
                out.damaged(number);
            }
            let Some((mut message, parts)) = opened.zip(parts.as_mut()) else { continue };
            let mut parts = parts.query([row.get::<_, String>("id")?])?;
            while let Some(part) = parts.next()? {
                Parser::parse(part.get_ref(0)?.as_bytes()?, |part| message.part(part, out))
                    .unwrap_or_else(|| out.damaged(number));
            }
        }
        out.next_session();
    }
    Ok(())
}

struct Message {
    from_user: bool,
    is_summary: bool,
    time: Option<Time>,
}

impl Message {
    fn open(info: Json, role: &str, created: Option<Time>, out: &mut Out) -> Self {
        let role = info.get("role").as_str().unwrap_or(role);
        let mut message = Self {
            from_user: role == "user",
            is_summary: info.get("summary").is_true(),
            time: info.at(&["time", "created"]).time().or(created),
        };
        let [input, output, reasoning, total] =
            info.get("tokens").pick(["input", "output", "reasoning", "total"]).map(Json::count);
        let [cache_read, cache_write] = info.at(&["tokens", "cache"]).pick(["read", "write"]).map(Json::count);
        let context = input + cache_read + cache_write;
        // Only older versions count reasoning inside the output, which the total gives away.
        let output = if total == context + output { output } else { output + reasoning };
        let model = info.get("modelID").as_str().unwrap_or(info.at(&["model", "id"]).text()).into();
        message.emit(
            Body::Usage(Usage { model, input, output, cache_read, cache_write, context, ..Usage::default() }),
            out,
        );
        match role {
            "user" => message.text(info.get("text").text(), false, out),
            "assistant" => info.get("content").items().for_each(|part| message.part(part, out)),
            "compaction" => {
                message.emit(Body::Compaction { automatic: info.get("reason").text() == "auto", before: None }, out)
            }
            _ => {}
        }
        message
    }

    /// Forks copy rows under new ids, so the time and the content are the identity.
    fn emit(&self, body: Body, out: &mut Out) {
        let content = match &body {
            Body::Usage(usage) => Some(Id(usage.context).and_number(usage.output)),
            Body::Prompt { text, .. } => Some(Id::of(text)),
            _ => None,
        };
        let id = content.zip(self.time).map_or_else(Id::default, |(content, time)| content.and_number(time.0 as u64));
        out.emit(Event { id, ..Event::at(self.time, body) });
    }

    fn text(&self, text: &str, is_synthetic: bool, out: &mut Out) {
        let needs = out.needs;
        let kind = match self.from_user {
            _ if text.is_empty() => return,
            _ if self.is_summary => ContextKind::Summary,
            _ if is_synthetic => ContextKind::Injected,
            true if out.session.origin == Origin::Subagent => ContextKind::Plan,
            true => return human::sort(text, Via::Typed, &needs, &mut |body| self.emit(body, out)),
            false => return self.emit(Body::reply(text, &needs), out),
        };
        self.emit(Body::context(kind, "added text", text, &needs), out);
    }

    fn part(&mut self, part: Json, out: &mut Out) {
        match part.get("type").text() {
            "text" => self.text(
                part.get("text").text(),
                part.get("synthetic").is_true() || part.get("ignored").is_true(),
                out,
            ),
            "compaction" => self.emit(Body::Compaction { automatic: part.get("auto").is_true(), before: None }, out),
            "tool" => {
                let (call, state) = (Id::of(part.any(&["callID", "id"]).text()), part.get("state"));
                self.emit(tools::call(call, part.any(&["tool", "name"]).text(), state.get("input"), &out.needs), out);
                let exit_code = state.at(&["metadata", "exit"]).integer().map(|code| code as i32);
                let status = match state.get("status").text() {
                    "completed" => Status::from_success(exit_code.unwrap_or(0) == 0),
                    "error" => Status::Failed,
                    _ => Status::Unknown,
                };
                let output = state.any(&["output", "content", "error"]).joined_text();
                self.emit(Body::Result(Outcome { exit_code, ..tools::outcome(call, status, output) }), out);
            }
            _ => {}
        }
    }
}
