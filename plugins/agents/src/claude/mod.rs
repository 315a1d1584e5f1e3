//! Claude Code, from 1.0 on.

mod attachment;
mod decode;
mod queue;
mod result;
mod triage;

use anyhow::Result;
use queue::Queue;
use std::path::{Path, PathBuf};
use stillroom_model::{Body, ContextKind, Event, Needs, Origin, Session, Time, Via};
use stillroom_read::{Environment, Head, Input, Json, Notes, Out, Reader, Records, Triage};

pub struct ClaudeCode;

impl Reader for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn recognises(&self, head: &Head) -> bool {
        let bookkeeping =
            ["queue-operation", "file-history-snapshot", "summary", "attachment", "permission-mode", "custom-title"];
        let is_one_record_a_line =
            !head.bytes().starts_with(b"{\n") && !head.bytes().starts_with(b"{\r") && !head.bytes().starts_with(b"[");
        is_one_record_a_line
            && (head.has_key("parentUuid")
                || head.has("type", &bookkeeping)
                || head.has("type", &["user", "assistant"]) && head.has_key("message")
                || is_prompt_log(head))
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        let roots = match environment.get("CLAUDE_CONFIG_DIR") {
            Some(folders) => folders.split(',').map(PathBuf::from).collect(),
            None => {
                vec![environment.home.join(".claude"), environment.folder("XDG_CONFIG_HOME", ".config").join("claude")]
            }
        };
        roots.iter().flat_map(|root| [root.join("projects"), root.join("history.jsonl")]).collect()
    }

    fn folder_for(&self, project: &Path) -> Option<String> {
        Some(project.to_str()?.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        if is_prompt_log(input.head()) {
            return crate::prompt_log::read(input, out);
        }
        let mut transcript = Transcript::default();
        input.records(&mut transcript, out)?;
        transcript.queue.finish(out);
        Ok(())
    }
}

fn is_prompt_log(head: &Head) -> bool {
    let opening = &head.bytes()[..head.bytes().len().min(32)];
    (memchr::memmem::find(opening, b"\"display\"").is_some() || !head.has_key("type") && head.has_key("display"))
        && head.has_key("timestamp")
}

enum Note {
    Event(Event),
    /// What a record says about its session, and whether that record is a message from the user.
    About(Box<Session>, bool),
    /// Whether a program sent the following prompts; `None` if an app vouches that a person types into it.
    Scripted(Option<bool>),
    Title {
        text: String,
        chosen: bool,
    },
    Queue {
        operation: String,
        text: String,
        time: Option<Time>,
    },
}

#[derive(Default)]
struct Transcript {
    queue: Queue,
    identified: bool,
    scripted: bool,
    hosted: bool,
    title_chosen: bool,
}

impl Records for Transcript {
    type Note = Note;

    fn triage(line: &[u8], needs: &Needs, notes: &mut Notes<Note>) -> Triage {
        triage::glance(line, needs, notes).unwrap_or(Triage::Parse)
    }

    fn decode(record: Json, needs: &Needs, notes: &mut Notes<Note>) {
        decode::record(record, needs, notes);
    }

    fn settle(&mut self, note: Note, out: &mut Out) {
        match note {
            Note::Event(mut event) => {
                if let Body::Prompt { text, via: Via::Typed } = &event.body
                    && self.scripted
                    && !self.hosted
                {
                    self.queue.delivered(text);
                    event.body = Body::context(ContextKind::Plan, "script", text, &out.needs);
                }
                self.queue.pass(event, out);
            }
            Note::About(about, from_user) => self.learn(*about, from_user, &mut out.session),
            Note::Scripted(Some(scripted)) => self.scripted = scripted,
            Note::Scripted(None) => self.hosted = true,
            Note::Title { text, chosen } if chosen || !self.title_chosen => {
                (out.session.title, self.title_chosen) = (Some(text), chosen);
            }
            Note::Title { .. } => {}
            Note::Queue { operation, text, time } => self.queue.replay(&operation, &text, time),
        }
    }
}

impl Transcript {
    fn learn(&mut self, about: Session, from_user: bool, session: &mut Session) {
        // Later folders drift with the shell.
        session.cwd = session.cwd.take().or(about.cwd);
        if self.identified && !from_user || about.id.is_empty() {
            return;
        }
        (session.branch, session.version) =
            (about.branch.or(session.branch.take()), about.version.or(session.version.take()));
        let is_first = !std::mem::replace(&mut self.identified, true);
        match about.origin {
            Origin::Subagent if is_first && session.id != about.id => {
                (session.origin, session.parent) = (Origin::Subagent, Some(about.id))
            }
            Origin::Subagent => {}
            _ if is_first => (session.id, session.origin, session.parent) = (about.id, about.origin, about.parent),
            // The records so far were copied from the session that this one continues.
            _ if about.id != session.id => {
                session.parent = Some(std::mem::replace(&mut session.id, about.id));
                session.origin = Origin::Fork;
            }
            origin => session.origin = session.origin.max(origin),
        }
    }
}
