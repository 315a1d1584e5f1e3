//! What the audit keeps of one session.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use stillroom_model::text::one_line;
use stillroom_model::{Action, Body, ContextKind, Event, Id, Needs, Time, Usage};
use stillroom_read::Extractor;
use stillroom_redact::Redacted;

/// From this many bytes up, one prompt or result is worth a finding.
const OVERSIZED: u32 = 20_000;
/// Reading a smaller file again costs too little to mention.
const WORTH_REREADING: u32 = 1_000;

pub struct Meter;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Rows {
    pub responses: Vec<Response>,
    pub prompts: Vec<(Id, Option<Time>)>,
    pub first_prompt: String,
    pub compactions: Vec<Compaction>,
    pub loads: Vec<Load>,
    /// The skills and servers that were called.
    pub used: Vec<String>,
    pub window: Option<u64>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Response {
    pub id: Id,
    pub time: Option<Time>,
    pub chain: Id,
    /// How many compactions came before it.
    pub era: u32,
    pub usage: Usage,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Compaction {
    pub id: Id,
    pub time: Option<Time>,
    pub automatic: bool,
    pub before: Option<u64>,
}

/// Something that entered the main context and may not have earned its place.
#[derive(Clone, Deserialize, Serialize)]
pub struct Load {
    pub kind: LoadKind,
    pub name: String,
    pub size: u32,
    /// The position of the first response that carried it.
    pub from: u32,
}

#[derive(Clone, Copy, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub enum LoadKind {
    Instructions,
    Skill,
    Server,
    Reread,
    Paste,
    Output,
}

#[derive(Default)]
pub struct State {
    pub rows: Rows,
    /// The tool of each open call and, for a read, its file and whether it was read before.
    calls: HashMap<Id, (String, bool)>,
    read: HashSet<Id>,
}

impl Extractor for Meter {
    const NAME: &'static str = "usage";
    type State = State;
    type Rows = Rows;

    fn needs(&self) -> Needs {
        Needs::USAGE
    }

    fn add(&self, state: &mut State, event: Redacted<Event>) {
        state.add(&event);
    }

    fn finish(&self, mut state: State) -> Rows {
        state.rows.responses.shrink_to_fit();
        state.rows.prompts.shrink_to_fit();
        state.rows
    }
}

impl State {
    pub fn add(&mut self, &Event { id, time, chain, ref body }: &Event) {
        let rows = &mut self.rows;
        let from = rows.responses.len() as u32;
        let mut load = |kind, name: &str, size| rows.loads.push(Load { kind, name: name.into(), size, from });
        match body {
            Body::Usage(usage) => {
                rows.window = usage.window.filter(|_| chain.is_unset()).or(rows.window);
                match rows.responses.last_mut() {
                    _ if usage.whole_input() + usage.output == 0 => {}
                    Some(last) if last.id == id => last.usage.absorb(usage),
                    _ => rows.responses.push(Response {
                        id,
                        time,
                        chain,
                        era: rows.compactions.len() as u32,
                        usage: usage.clone(),
                    }),
                }
            }
            Body::Call(call) => {
                let server = call.tool.strip_prefix("mcp__").and_then(|rest| rest.split("__").next());
                match &call.action {
                    Action::Skill { name } => self.mark_used(name),
                    Action::Read { path, part } if chain.is_unset() => {
                        let is_repeat = !self.read.insert(Id::of(path).and_number(part.0));
                        self.calls.insert(call.call, (path.clone(), is_repeat));
                    }
                    _ if chain.is_unset() => _ = self.calls.insert(call.call, (call.tool.clone(), false)),
                    _ => {}
                }
                server.into_iter().for_each(|server| self.mark_used(server));
            }
            Body::Slash { name } => self.mark_used(name),
            _ if !chain.is_unset() => {}
            Body::Result(outcome) => match self.calls.remove(&outcome.call) {
                Some((path, true)) if outcome.size >= WORTH_REREADING => load(LoadKind::Reread, &path, outcome.size),
                call if outcome.size >= OVERSIZED => {
                    load(LoadKind::Output, call.as_ref().map_or("a command", |call| &call.0), outcome.size)
                }
                _ => {}
            },
            Body::Prompt { text, .. } => {
                if text.len() >= OVERSIZED as usize {
                    load(LoadKind::Paste, &one_line(text, 60), text.len() as u32);
                }
                if rows.prompts.is_empty() {
                    rows.first_prompt = one_line(text, 80);
                }
                rows.prompts.push((id, time));
            }
            Body::Context(context) => match context.kind {
                ContextKind::Instructions => load(LoadKind::Instructions, &context.name, context.size),
                ContextKind::Paste if context.size >= OVERSIZED => {
                    load(LoadKind::Paste, "pasted content", context.size)
                }
                ContextKind::Skills | ContextKind::Servers => {
                    let kind = if context.kind == ContextKind::Skills { LoadKind::Skill } else { LoadKind::Server };
                    for same in context.offers.chunk_by(|a, b| a.0 == b.0).filter(|same| !same[0].0.is_empty()) {
                        load(kind, &same[0].0, same.iter().map(|offer| offer.1).sum());
                    }
                }
                _ => {}
            },
            &Body::Compaction { automatic, before } => {
                // What a compaction dropped has to be read again.
                self.read.clear();
                rows.compactions.push(Compaction { id, time, automatic, before });
            }
            _ => {}
        }
    }

    fn mark_used(&mut self, name: &str) {
        if !self.rows.used.iter().any(|used| used == name) {
            self.rows.used.push(name.into());
        }
    }
}
