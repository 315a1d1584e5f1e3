//! The JSON Lines that `distill events` writes, so that any program can be a reader.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stillroom_model::{Event, Session};
use stillroom_read::{Head, Input, Out, Reader};

pub const VERSION: u32 = 1;

/// One line of the stream.
#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(untagged)]
pub enum Line {
    /// Describes the session whose events surround it. A later description replaces an earlier one.
    Session {
        r#type: SessionTag,
        /// The version of this format.
        #[serde(default)]
        format: u32,
        session: String,
        #[serde(flatten)]
        about: Session,
    },
    Event {
        session: String,
        #[serde(flatten)]
        event: Event,
    },
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionTag {
    Session,
}

impl Line {
    /// `stream` is the name that the session's events carry.
    pub fn session(stream: String, about: Session) -> Self {
        Self::Session { r#type: SessionTag::Session, format: VERSION, session: stream, about }
    }
}

pub struct Events;

impl Reader for Events {
    fn name(&self) -> &'static str {
        "events"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has_key("session")
            && head.has("type", &["session", "prompt", "usage", "call"])
            && !head.has_key("parentUuid")
            && !head.has_key("payload")
            && !head.has_key("message")
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        let (mut stream, mut newest) = (None::<String>, 0);
        out.is_shared_file = true;
        input.raw_lines(out, |line, out| {
            let Ok(line) = serde_json::from_slice::<Line>(line) else { return false };
            let (Line::Session { session, .. } | Line::Event { session, .. }) = &line;
            if stream.as_ref() != Some(session) {
                out.next_session();
                out.session.id.clone_from(session);
                stream = Some(session.clone());
            }
            match line {
                Line::Event { event, .. } => out.emit(event),
                Line::Session { format, session, about, .. } => {
                    let old = std::mem::replace(
                        &mut out.session,
                        Session { id: if about.id.is_empty() { session } else { about.id }, ..about },
                    );
                    [old.started, old.ended].into_iter().for_each(|time| out.session.saw(time));
                    for (field, default) in [(&mut out.session.agent, old.agent), (&mut out.session.path, old.path)] {
                        if field.is_empty() {
                            *field = default;
                        }
                    }
                    newest = newest.max(format);
                }
            }
            true
        })?;
        anyhow::ensure!(newest <= VERSION, "it is in events format {newest}; upgrade distill");
        Ok(())
    }
}
