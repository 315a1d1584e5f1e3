use crate::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One stream of events: a conversation, or the work of one subagent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Session {
    pub id: String,
    /// The name of the reader, such as `claude-code`.
    pub agent: String,
    /// The transcript file.
    pub path: String,
    /// The folder that the agent was started in.
    pub cwd: Option<String>,
    pub origin: Origin,
    /// The session that this one was forked from, or works for.
    pub parent: Option<String>,
    pub title: Option<String>,
    pub branch: Option<String>,
    /// The repository's remote, as `owner/name`.
    pub remote: Option<String>,
    /// The version of the agent.
    pub version: Option<String>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
}

/// How a stream came to be. Where two hold the same record, the earlier kind owns it.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Native,
    /// Opens with a copy of another session.
    Fork,
    Subagent,
    /// A second record of a session, used only when the agent's own is gone.
    Mirror,
}

impl Session {
    /// Starts the made-up id of a mirror that does not say which session it is of.
    pub const UNNAMED: &str = "history-";

    /// The id of the conversation that this stream is part of.
    pub fn conversation(&self) -> &str {
        match (self.origin, &self.parent) {
            (Origin::Subagent, Some(parent)) => parent,
            _ => &self.id,
        }
    }

    /// Widens the session's span to include `time`.
    pub fn saw(&mut self, time: Option<Time>) {
        if time.is_some() {
            self.started = self.started.min(time).or(time);
            self.ended = self.ended.max(time);
        }
    }

    /// `owner/name` from any spelling of a git remote, without the credentials that it may hold.
    pub fn remote_name(url: &str) -> Option<String> {
        let mut parts = url.trim().trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
        let (name, owner) = (parts.next()?, parts.next()?);
        Some(format!("{}/{name}", owner.rsplit('@').next()?).to_lowercase())
    }
}
