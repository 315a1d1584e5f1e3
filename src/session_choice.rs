//! The `SESSION` argument, shared by every command that is about one.

use crate::scope::{self, Reading};
use crate::stdin::{self, Piped};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use stillroom::extract::transcript::{Recorder, Transcript};
use stillroom::read::{Environment, Source};
use stillroom::{History, Selection};

#[derive(clap::Args, Clone)]
pub struct SessionChoice {
    /// A transcript's path, a session's id or the start of one [default: this project's latest]
    #[arg(value_name = "SESSION")]
    pub session: Option<String>,
    /// Keep secrets in the output, and bypass the cache
    #[arg(long)]
    pub no_redact: bool,
    #[command(flatten)]
    pub reading: Reading,
}

/// What a command wants of the session.
pub struct Request {
    pub recorder: Recorder,
    pub subagents: bool,
    /// It is for other people, so e-mail addresses go too.
    pub sharing: bool,
    /// A variable that the agent sets may say which session is meant.
    pub from_agent: bool,
}

pub struct Chosen {
    pub history: History,
    pub transcript: Transcript,
    /// The session was named by the user or the agent, not guessed to be the latest.
    pub is_verified: bool,
}

impl SessionChoice {
    pub fn read(&self, request: &Request) -> Result<Chosen> {
        let mut selection =
            Selection { no_redact: self.no_redact, sharing: request.sharing, ..self.reading.selection()? };
        let (mut named, mut claimed_id) = (self.session.clone(), None);
        let is_open = named.is_none() && selection.paths.is_empty() && selection.sources.is_empty();
        let hook = match is_open.then(stdin::peek).transpose()? {
            Some(Piped::Hook(hook)) => Some(hook),
            Some(Piped::Nothing) => request.from_agent.then(stdin::Hook::default),
            Some(Piped::Log(source)) => {
                selection.sources.push(source);
                None
            }
            None => None,
        };
        if let Some(hook) = hook {
            let environment = Environment::of_process();
            let path = hook.transcript_path.clone().or(environment.get("CURSOR_TRANSCRIPT_PATH").map(PathBuf::from));
            selection.folder = hook.folder();
            claimed_id =
                hook.session_id.or(environment.get("CODEX_THREAD_ID").filter(|_| path.is_none()).map(String::from));
            named = path.map(|path| path.to_string_lossy().into()).or(claimed_id.clone());
        }
        let is_path = |name: &&str| Path::new(name).exists() || name.contains(['/', '\\']) || name.ends_with(".jsonl");
        match named.as_deref() {
            Some("-") => selection.sources = vec![stdin::whole()],
            Some(name) if is_path(&name) => {
                (selection.paths, selection.sources) =
                    (Vec::new(), vec![Source::file(Path::new(name)).with_context(|| format!("cannot read {name}"))?])
            }
            Some(_) => selection.all = true,
            None => {}
        }
        let (id, source) =
            (named.as_deref().filter(|name| *name != "-" && !is_path(name)), selection.sources.first().cloned());
        let history = scope::open(selection)?;
        let transcript = match source {
            Some(source) if id.is_none() => history.transcript_at(&source, &request.recorder, request.subagents)?,
            _ => history.transcript(&history.find_session(id)?, &request.recorder, request.subagents)?,
        };
        self.reading.report(&history);
        let is_verified = named.is_some() && claimed_id.is_none_or(|id| id == transcript.session.id);
        Ok(Chosen { history, transcript, is_verified })
    }
}
