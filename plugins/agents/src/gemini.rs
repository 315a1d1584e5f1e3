//! Gemini CLI, whose chats are one JSON document or, in newer versions, a log of changes to one.

use crate::{human, tools};
use anyhow::Result;
use foldhash::HashMap;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use stillroom_model::{Body, ContextKind, Edit, EditKind, Event, Id, Origin, Outcome, Status, Usage, Via};
use stillroom_read::{Environment, Head, Input, Json, Out, Reader};

pub struct Gemini;

impl Reader for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has_key("sessionId")
            && !head.has_key("parentUuid")
            && (head.has_key("projectHash") || head.has("type", &["gemini"]))
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        vec![environment.folder("GEMINI_CLI_HOME", "").join(".gemini/tmp")]
    }

    fn keeps(&self, path: &Path) -> bool {
        path.iter().any(|part| part == "chats")
            && path.extension().is_some_and(|found| found == "json" || found == "jsonl")
    }

    fn folder_for(&self, project: &Path) -> Option<String> {
        Some(format!("{:x}", Sha256::digest(project.to_str()?)))
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        let root = (1..3).find_map(|level| std::fs::read_to_string(input.folder(level).join(".project_root")).ok());
        out.session.cwd = root.map(|root| root.trim().into());
        let parent = input.folder(1).ends_with("chats").then(|| input.folder(0).file_name()).flatten();
        out.session.parent = parent.map(|name| name.to_string_lossy().into());
        let mut chat = Chat::default();
        let first_line = input.head().bytes().split(|&byte| byte == b'\n').next().unwrap_or_default();
        if first_line.trim_ascii() == b"{" {
            input.document(|document| chat.apply(document, out))?;
        } else {
            input.json_lines(out, |change, out| chat.apply(change, out))?;
        }
        chat.messages.into_iter().flatten().for_each(|event| out.emit(event));
        Ok(())
    }
}

#[derive(Default)]
struct Chat {
    messages: Vec<Vec<Event>>,
    positions: HashMap<Id, usize>,
}

impl Chat {
    fn apply(&mut self, change: Json, out: &mut Out) {
        let fields = Some(change.get("$set")).filter(|fields| fields.exists()).unwrap_or(change);
        if let Some(id) = fields.get("sessionId").string() {
            out.session.id = id;
        }
        if fields.get("kind").text() == "subagent" {
            out.session.origin = Origin::Subagent;
        }
        out.session.title = fields.get("summary").string().or(out.session.title.take());
        if let Some(&position) = change.get("$rewindTo").as_str().and_then(|id| self.positions.get(&Id::of(id))) {
            self.messages.truncate(position);
            self.positions.retain(|_, kept| *kept < position);
        } else if fields.get("messages").exists() {
            *self = Self::default();
            fields.get("messages").items().for_each(|message| self.put(message, out));
        } else if change.get("type").exists() {
            self.put(change, out);
        }
    }

    fn put(&mut self, message: Json, out: &Out) {
        let (needs, time, mut events) = (out.needs, message.get("timestamp").time(), Vec::new());
        let id = message.get("id").as_str().map_or(Id(self.messages.len() as u64), Id::of);
        let mut emit = |body| events.push(Event::at(time, body));
        let text = message.any(&["displayContent", "content"]).joined_text();
        match message.get("type").text() {
            "user" if out.session.origin == Origin::Subagent => {
                emit(Body::context(ContextKind::Plan, "task", &text, &needs))
            }
            "user" => human::sort(
                text.split("--- Content from referenced files ---").next().unwrap_or(&text),
                Via::Typed,
                &needs,
                &mut emit,
            ),
            "gemini" => {
                let [input, cache_read, output, thoughts, tool] =
                    message.get("tokens").pick(["input", "cached", "output", "thoughts", "tool"]).map(Json::count);
                let (model, context) = (message.get("model").text().into(), input + tool);
                emit(Body::Usage(Usage {
                    model,
                    input: context.saturating_sub(cache_read),
                    cache_read,
                    output: output + thoughts,
                    context,
                    ..Usage::default()
                }));
                emit(Body::reply(&text, &needs));
                for (index, call) in message.get("toolCalls").items().enumerate() {
                    let id = id.and_number(index as u64);
                    emit(tools::call(id, call.get("name").text(), call.get("args"), &needs));
                    emit(Body::Result(outcome(id, call)));
                }
            }
            _ => {}
        }
        // Resuming copies messages, times and all, into a new file.
        for (index, event) in events.iter_mut().enumerate().filter(|_| time.is_some()) {
            event.id = id.and(message.get("timestamp").text()).and_number(index as u64);
        }
        match *self.positions.entry(id).or_insert(self.messages.len()) {
            position if position < self.messages.len() => self.messages[position] = events,
            _ => self.messages.push(events),
        }
    }
}

fn outcome(id: Id, call: Json) -> Outcome {
    let response = call.get("result").items().next().unwrap_or_default().at(&["functionResponse", "response"]);
    let status = match call.get("status").text() {
        "success" => Status::Ok,
        "error" => Status::Failed,
        "cancelled" => Status::Rejected,
        _ => Status::Unknown,
    };
    let shown = call.get("resultDisplay");
    let edit = shown.get("newContent").as_str().map(|after| {
        let before = shown.get("originalContent").string();
        let path = shown.get("filePath").as_str().unwrap_or(call.at(&["args", "file_path"]).text());
        Edit {
            after: Some(after.into()),
            before: before.clone(),
            ..Edit::of(path, if before.is_some() { EditKind::Update } else { EditKind::Create })
        }
    });
    let labels: &[&str] = if call.get("name").text() == "run_shell_command" { &["\nExit Code: "] } else { &[] };
    Outcome {
        edits: edit.into_iter().collect(),
        ..tools::command_outcome(id, status, response.any(&["output", "error"]).text().into(), labels)
    }
}
