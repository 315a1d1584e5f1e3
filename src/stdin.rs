//! Telling a piped chat log from cron's empty input, an agent's silent one, and a hook's JSON.

use anyhow::{Context, Result};
use serde::Deserialize;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use stillroom::read::{Input, Source};

/// How long an open pipe may stay silent before it counts as no input.
const PATIENCE: Duration = Duration::from_millis(1500);

pub enum Piped {
    Nothing,
    Hook(Hook),
    Log(Source),
}

/// What Claude Code, Codex and Cursor tell a hook.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hook {
    #[serde(alias = "conversation_id")]
    pub session_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
}

impl Hook {
    pub fn folder(&self) -> Option<PathBuf> {
        self.cwd.clone().or(self.workspace_roots.first().cloned()).filter(|folder| folder.is_dir())
    }
}

pub fn whole() -> Source {
    Source::stream("stdin", io::stdin())
}

/// A named file, where `-` is stdin.
pub fn source_of(path: &Path) -> Result<Source> {
    if path == Path::new("-") {
        Ok(whole())
    } else {
        Source::file(path).with_context(|| format!("cannot read {}", path.display()))
    }
}

pub fn text_of(path: &Path) -> Result<String> {
    let mut text = String::new();
    Input::open(&source_of(path)?)?.lines(|line| text.extend([line, "\n"]))?;
    Ok(text)
}

pub fn peek() -> Result<Piped> {
    peek_for(PATIENCE)
}

pub fn peek_for(patience: Duration) -> Result<Piped> {
    if io::stdin().is_terminal() {
        return Ok(Piped::Nothing);
    }
    let opening = stillroom::flow::background(|| -> io::Result<Vec<u8>> {
        let (mut bytes, mut chunk) = (Vec::new(), vec![0; 64 << 10]);
        // A hook's JSON may come in pieces, and need not be followed by the end of input.
        while bytes.trim_ascii().is_empty()
            || bytes.len() < 1 << 20
                && serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err_and(|error| error.is_eof())
        {
            match io::stdin().read(&mut chunk)? {
                0 => break,
                length => bytes.extend(&chunk[..length]),
            }
        }
        Ok(bytes)
    });
    let Ok(opening) = opening.recv_timeout(patience) else {
        crate::output::note(
            "Nothing arrived on stdin, so the transcripts on disk are read. `--adapter stdin` would wait.",
        );
        return Ok(Piped::Nothing);
    };
    let opening = opening.unwrap_or_default();
    if opening.trim_ascii().is_empty() {
        return Ok(Piped::Nothing);
    }
    let mut fields: serde_json::Map<_, _> = serde_json::from_slice(&opening).unwrap_or_default();
    if ["hook_event_name", "transcript_path"].iter().any(|key| fields.contains_key(*key))
        || fields.contains_key("session_id") && fields.contains_key("cwd") && !fields.contains_key("type")
    {
        if fields.contains_key("conversation_id") {
            fields.remove("session_id");
        }
        return Ok(Piped::Hook(serde_json::from_value(fields.into())?));
    }
    Ok(Piped::Log(Source::stream("stdin", Cursor::new(opening).chain(io::stdin()))))
}
