use crate::{Edit, Id, Needs, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

/// One thing that happened in a session, in the same shape for every agent.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Event {
    /// Copies of one record share an id. So do all reports of one response's usage.
    #[serde(default)]
    pub id: Id,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    /// The subagent in whose context this happened; absent for the main conversation.
    #[serde(default, skip_serializing_if = "Id::is_unset")]
    pub chain: Id,
    #[serde(flatten)]
    pub body: Body,
}

impl Event {
    /// An event of the main conversation. The reading stage derives an id for it.
    pub fn at(time: Option<Time>, body: Body) -> Self {
        Self { id: Id::default(), time, chain: Id::default(), body }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    /// Words that a person wrote.
    Prompt {
        text: String,
        #[serde(default)]
        via: Via,
    },
    /// What the agent said. Every `size` is the length in bytes that the model saw.
    Reply {
        #[serde(default)]
        text: String,
        #[serde(default)]
        size: u32,
    },
    Call(Call),
    Result(Outcome),
    Usage(Usage),
    /// Text that entered the context without anyone typing it.
    Context(Context),
    Compaction {
        automatic: bool,
        /// The size of the context just before, in tokens.
        #[serde(default)]
        before: Option<u64>,
    },
    /// The person stopped the agent.
    Interrupt,
    /// The person ran one of the agent's own commands, such as `/clear`.
    Slash {
        name: String,
    },
    /// The session opened a pull request.
    PullRequest {
        url: String,
    },
}

impl Body {
    pub fn typed(text: impl Into<String>) -> Self {
        Self::Prompt { text: text.into(), via: Via::Typed }
    }

    pub fn reply(text: &str, needs: &Needs) -> Self {
        Self::Reply { text: needs.keep(text), size: text.len() as u32 }
    }

    pub fn context(kind: ContextKind, name: &str, text: &str, needs: &Needs) -> Self {
        let size = text.len() as u32;
        let text = if matches!(kind, ContextKind::Instructions | ContextKind::System | ContextKind::Thinking) {
            String::new()
        } else {
            needs.keep(text)
        };
        Self::Context(Context { kind, name: name.into(), text, size, offers: Vec::new() })
    }
}

/// Where a person's words were found.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    #[default]
    Typed,
    /// Sent while the agent was working.
    Queued,
    /// The reason for refusing a tool call.
    Rejection,
    /// A note added when allowing a tool call.
    Approval,
    /// A typed answer to the agent's question.
    Answer,
    /// The arguments of a slash command.
    Arguments,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Call {
    pub call: Id,
    pub tool: String,
    #[serde(flatten)]
    pub action: Action,
    #[serde(default)]
    pub size: u32,
}

/// What a tool call set out to do.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    Shell {
        command: String,
    },
    /// `part` tells apart reads of different ranges of one file.
    Read {
        path: String,
        #[serde(default)]
        part: Id,
    },
    Edit {
        edits: Vec<Edit>,
    },
    Search {
        query: String,
    },
    Fetch {
        url: String,
    },
    Delegate {
        task: String,
    },
    Skill {
        name: String,
    },
    Plan {
        plan: String,
    },
    Todos {
        todos: Vec<Todo>,
    },
    Other {
        summary: String,
    },
}

impl Action {
    /// What the call was about: its command, paths or query.
    pub fn subject(&self) -> Cow<'_, str> {
        match self {
            Self::Shell { command: text }
            | Self::Read { path: text, .. }
            | Self::Search { query: text }
            | Self::Fetch { url: text }
            | Self::Delegate { task: text }
            | Self::Skill { name: text }
            | Self::Plan { plan: text }
            | Self::Other { summary: text } => text.into(),
            Self::Edit { edits } => edits.iter().map(|edit| &*edit.path).collect::<Vec<_>>().join(", ").into(),
            Self::Todos { todos } => todos.iter().map(|todo| &*todo.text).collect::<Vec<_>>().join("\n").into(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Todo {
    pub text: String,
    pub done: bool,
}

/// The result of a tool call.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Outcome {
    pub call: Id,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub output: String,
    pub size: u32,
    pub images: u32,
    /// The file that the call wrote did not exist before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub created: bool,
    /// The edits as applied. They replace those of the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Failed,
    /// The person refused, so the tool did not run.
    Rejected,
    #[default]
    Unknown,
}

impl Outcome {
    /// Takes in a later report on the same call, as when a long command finishes.
    pub fn absorb(&mut self, later: Self) {
        if later.status != Status::Unknown {
            self.status = later.status;
        }
        if !later.edits.is_empty() {
            self.edits = later.edits;
        }
        self.exit_code = later.exit_code.or(self.exit_code);
        self.output += &later.output;
    }
}

impl Status {
    pub fn from_success(success: bool) -> Self {
        if success { Self::Ok } else { Self::Failed }
    }
}

/// The tokens of one response. The input counts do not overlap.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Usage {
    pub model: Arc<str>,
    pub input: u64,
    /// Includes thinking.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: u64,
    /// The size of the request; 0 for totals and side calls, which say nothing about the context.
    pub context: u64,
    pub window: Option<u64>,
    /// `output` is a lower bound.
    pub partial: bool,
    /// Billed at the fast or priority rate.
    pub fast: bool,
    /// Billed at the regional rate.
    pub regional: bool,
    /// Recorded after the response's text and calls, not before them.
    pub trailing: bool,
}

impl Usage {
    /// Takes in another report of the same response. Counts only grow while a response streams.
    pub fn absorb(&mut self, other: &Self) {
        self.input = self.input.max(other.input);
        self.output = self.output.max(other.output);
        self.cache_read = self.cache_read.max(other.cache_read);
        self.cache_write = self.cache_write.max(other.cache_write);
        self.cache_write_1h = self.cache_write_1h.max(other.cache_write_1h);
        self.context = self.context.max(other.context);
        self.partial &= other.partial;
        self.fast |= other.fast;
        self.regional |= other.regional;
    }

    pub fn whole_input(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Context {
    pub kind: ContextKind,
    pub name: String,
    /// Empty for instruction files, which are measured and never copied.
    pub text: String,
    pub size: u32,
    /// The skills or servers that a listing offers, each with its size.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<(String, u32)>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ContextKind {
    System,
    Instructions,
    Skills,
    Servers,
    /// Any other listing, such as that of subagents.
    Listing,
    File,
    Image,
    Paste,
    Summary,
    /// Reasoning whose text the transcript stores. It is measured and never copied.
    Thinking,
    /// A task that a model or a script handed to this session.
    Plan,
    #[default]
    Injected,
}
