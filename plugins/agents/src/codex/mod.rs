//! Codex, in every generation of its rollout files.

mod calls;
mod decode;
mod tokens;

use anyhow::Result;
use calls::Calls;
use std::path::{Path, PathBuf};
use stillroom_model::{Body, ContextKind, Event, Id, Needs, Origin, Session};
use stillroom_read::skim::Skim;
use stillroom_read::{Environment, Head, Input, Json, Notes, Out, Reader, Records, Triage};
use tokens::Meter;

pub struct Codex;

impl Reader for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has("type", &["session_meta", "response_item", "event_msg", "turn_context"]) && head.has_key("payload")
            || head.has("record_type", &["state"])
            || head.has("type", &["input_text"]) && head.has_key("instructions")
            || is_prompt_log(head)
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        let home = environment.folder("CODEX_HOME", ".codex");
        ["sessions", "archived_sessions", "history.jsonl"].map(|place| home.join(place)).into()
    }

    fn keeps(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "jsonl" || extension == "zst")
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        if is_prompt_log(input.head()) {
            return crate::prompt_log::read(input, out);
        }
        let mut rollout = Rollout::default();
        input.records(&mut rollout, out)?;
        rollout.release(out);
        Ok(())
    }
}

fn is_prompt_log(head: &Head) -> bool {
    !head.has_key("type") && head.has_key("ts") && head.has_key("session_id") && head.has_key("text")
}

enum Note {
    Start {
        about: Box<Session>,
        scripted: bool,
        paginated: bool,
        first_own: u64,
    },
    /// The position of the following record in the thread's history.
    Ordinal(u64),
    Folder(String),
    Title(String),
    Event(Event),
    /// A prompt as the interface showed it.
    Shown(Event),
    /// A prompt as the model got it, which counts only in files that lack the other kind.
    Sent(Event),
    Reply(Event, Id),
    Tokens(tokens::Note),
    Call(calls::Note),
}

#[derive(Default)]
struct Rollout {
    started: bool,
    scripted: bool,
    first_own: u64,
    inherited: bool,
    shows_prompts: bool,
    held: Vec<Event>,
    last_reply: Id,
    meter: Meter,
    calls: Calls,
}

impl Records for Rollout {
    type Note = Note;

    fn triage(line: &[u8], needs: &Needs, _: &mut Notes<Note>) -> Triage {
        glance(line, needs).unwrap_or(Triage::Parse)
    }

    fn decode(record: Json, needs: &Needs, notes: &mut Notes<Note>) {
        decode::record(record, needs, notes);
    }

    fn settle(&mut self, note: Note, out: &mut Out) {
        match note {
            Note::Start { about, scripted, paginated, first_own } if !self.started => {
                let Session { agent, path, id, .. } = std::mem::take(&mut out.session);
                let id = if about.id.is_empty() { id } else { about.id.clone() };
                out.session = Session { agent, path, id, ..*about };
                (self.started, self.first_own, self.calls.paginated) = (true, first_own, paginated);
                self.scripted = scripted || out.session.origin == Origin::Subagent;
            }
            Note::Start { .. } => {}
            Note::Ordinal(ordinal) => self.inherited = ordinal < self.first_own,
            Note::Folder(cwd) => _ = out.session.cwd.get_or_insert(cwd),
            Note::Title(title) => out.session.title = Some(title),
            Note::Tokens(note) => {
                if let Some(event) = self.meter.settle(note, &out.session).filter(|_| !self.inherited) {
                    self.release(out);
                    out.emit(event);
                }
            }
            _ if self.inherited => {}
            Note::Event(event) => out.emit(event),
            Note::Shown(event) => {
                self.shows_prompts = true;
                self.held.clear();
                self.prompt(event, out);
            }
            Note::Sent(event) => self.held.extend((!self.shows_prompts).then_some(event)),
            Note::Reply(event, text) => {
                self.release(out);
                if std::mem::replace(&mut self.last_reply, text) != text {
                    out.emit(event);
                }
            }
            Note::Call(note) => {
                self.release(out);
                self.calls.settle(note, out);
            }
        }
    }
}

impl Rollout {
    fn release(&mut self, out: &mut Out) {
        std::mem::take(&mut self.held).into_iter().for_each(|event| self.prompt(event, out));
    }

    fn prompt(&mut self, mut event: Event, out: &mut Out) {
        if let (Body::Prompt { text, .. }, true) = (&event.body, self.scripted) {
            event.body = Body::context(ContextKind::Plan, "task", text, &out.needs);
        }
        self.last_reply = Id::default();
        out.emit(event);
    }
}

fn glance(line: &[u8], needs: &Needs) -> Option<Triage> {
    const OPENING: &[u8] = b"{\"timestamp\":\"";
    let mut skim = Skim(line);
    let envelope = skim.seek("type")?.string()?;
    let kind =
        skim.seek("payload")?.seek("type").filter(|_| matches!(envelope, b"event_msg" | b"response_item"))?.string()?;
    let triage = match kind {
        b"reasoning" | b"agent_reasoning" | b"exec_command_end" | b"mcp_tool_call_end" | b"task_complete" => {
            Triage::Done
        }
        b"agent_message" if !needs.text => Triage::Done,
        b"message" if !needs.usage && skim.seek("role")?.string()? != b"user" => Triage::Done,
        b"token_count" if !needs.usage => Triage::Done,
        b"function_call_output" | b"custom_tool_call_output" if !needs.usage => {
            Triage::ResultOf(Id::of(skim.seek("call_id")?.string()?))
        }
        _ => return None,
    };
    memchr::memmem::find(line.strip_prefix(OPENING)?, OPENING).is_none().then_some(triage)
}
