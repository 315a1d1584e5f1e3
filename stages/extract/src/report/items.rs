//! The main conversation as a list of things that took up context, and the responses between them.

use foldhash::HashMap;
use serde::Serialize;
use stillroom_model::text::{excerpt, one_line};
use stillroom_model::{Action, Body, ContextKind, Event, Status, Time, Usage};

pub const AUTOMATIC: &str = "automatic";
const LONGEST_TEXT: usize = 12_000;

#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    #[serde(rename = "system_and_tools")]
    System,
    Listings,
    Instructions,
    #[serde(rename = "opened_files")]
    Files,
    Prompts,
    ToolResults,
    #[serde(rename = "assistant_text")]
    Assistant,
    Thinking,
    #[default]
    Unattributed,
}

impl Category {
    pub const ALL: [Self; 9] = [
        Self::System,
        Self::Listings,
        Self::Instructions,
        Self::Files,
        Self::Prompts,
        Self::ToolResults,
        Self::Assistant,
        Self::Thinking,
        Self::Unattributed,
    ];

    pub fn description(self) -> &'static str {
        let descriptions = [
            "the system prompt and tools",
            "listings of skills and servers",
            "instruction files and memory",
            "opened files",
            "prompts",
            "tool results",
            "the assistant's own text and calls",
            "thinking",
            "growth that nothing in the transcript explains",
        ];
        descriptions[self as usize]
    }
}

#[derive(Default, Serialize)]
pub struct Item {
    /// `prompt`, `reply`, `tool_call`, `tool_result`, `file`, `thinking`, `instructions`, `listing`, `summary`, `injected` or `compaction`.
    pub kind: &'static str,
    pub category: Category,
    /// The tool and its subject, the file, or the name of the injected text.
    pub label: String,
    /// Shortened where it says so. Empty for instruction files.
    pub text: String,
    pub size: u32,
    pub tokens: u64,
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// Measured from the file as it is now, not from the transcript.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_disk: bool,
    #[serde(skip)]
    pub images: u32,
}

pub struct Response<'a> {
    pub usage: &'a Usage,
    pub time: Option<Time>,
    /// How many items came before it.
    pub item: usize,
}

impl Item {
    pub fn preview(&self) -> String {
        one_line(if self.label.is_empty() { &self.text } else { &self.label }, 100)
    }

    /// Whether the model wrote it, so that it is part of some response's output.
    pub fn is_output(&self) -> bool {
        matches!(self.kind, "reply" | "tool_call" | "thinking")
    }
}

pub fn of<'a>(events: &'a [Event], on_disk: &[(String, u64)]) -> (Vec<Item>, Vec<Response<'a>>) {
    let is_recorded = events
        .iter()
        .any(|event| matches!(&event.body, Body::Context(context) if context.kind == ContextKind::Instructions));
    let from_disk = |(path, size): &(String, u64)| Item {
        kind: "instructions",
        category: Category::Instructions,
        label: path.clone(),
        size: *size as u32,
        from_disk: true,
        ..Item::default()
    };
    let mut items: Vec<Item> = on_disk.iter().filter(|_| !is_recorded).map(from_disk).collect();
    let (mut responses, mut calls, mut accounted) = (Vec::new(), HashMap::default(), 0);
    for Event { time, body, .. } in events.iter().filter(|event| event.chain.is_unset()) {
        let item = |kind, category, label: &str, text: &str, size| Item {
            kind,
            category,
            label: label.into(),
            text: excerpt(text, LONGEST_TEXT).into(),
            size,
            time: *time,
            ..Item::default()
        };
        items.push(match body {
            Body::Usage(usage) if usage.context > 0 => {
                let own_output = (accounted..items.len()).find(|&at| usage.trailing && items[at].is_output());
                responses.push(Response { usage, time: *time, item: own_output.unwrap_or(items.len()) });
                accounted = items.len();
                continue;
            }
            Body::Prompt { text, .. } => item("prompt", Category::Prompts, "", text, text.len() as u32),
            Body::Reply { text, size } => item("reply", Category::Assistant, "", text, *size),
            Body::Call(call) => {
                let subject = call.action.subject();
                calls.insert(call.call, call);
                item(
                    "tool_call",
                    Category::Assistant,
                    &one_line(&format!("{} {subject}", call.tool), 140),
                    &subject,
                    call.size,
                )
            }
            Body::Result(outcome) if outcome.size > 0 || outcome.images > 0 => {
                let result = match calls.get(&outcome.call).map(|call| (&call.tool, &call.action)) {
                    Some((_, Action::Read { path, .. })) => {
                        item("file", Category::Files, path, &outcome.output, outcome.size)
                    }
                    call => {
                        let label = call.map(|(tool, action)| one_line(&format!("{tool} {}", action.subject()), 140));
                        item(
                            "tool_result",
                            Category::ToolResults,
                            &label.unwrap_or_default(),
                            &outcome.output,
                            outcome.size,
                        )
                    }
                };
                Item { failed: outcome.status == Status::Failed, images: outcome.images, ..result }
            }
            Body::Context(context) => {
                let (kind, category) = match context.kind {
                    ContextKind::Instructions => ("instructions", Category::Instructions),
                    ContextKind::Skills | ContextKind::Servers | ContextKind::Listing => {
                        ("listing", Category::Listings)
                    }
                    ContextKind::File => ("file", Category::Files),
                    ContextKind::Paste | ContextKind::Image | ContextKind::Plan => ("prompt", Category::Prompts),
                    ContextKind::Summary => ("summary", Category::Assistant),
                    ContextKind::Thinking => ("thinking", Category::Thinking),
                    ContextKind::System | ContextKind::Injected => ("injected", Category::System),
                };
                Item {
                    images: u32::from(context.kind == ContextKind::Image),
                    ..item(kind, category, &context.name, &context.text, context.size)
                }
            }
            Body::Compaction { automatic, .. } => {
                // Some agents do not say why they compacted, but a nearly full window does.
                let was_full = responses.last().is_some_and(|last: &Response| {
                    last.usage.window.is_some_and(|window| last.usage.context * 5 > window * 4)
                });
                item("compaction", Category::Unattributed, if *automatic || was_full { AUTOMATIC } else { "" }, "", 0)
            }
            _ => continue,
        });
    }
    (items, responses)
}
