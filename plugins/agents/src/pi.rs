//! The pi coding agent.

use crate::{human, tools};
use anyhow::Result;
use std::path::{Path, PathBuf};
use stillroom_model::{Body, ContextKind, Event, Id, Needs, Origin, Status, Usage};
use stillroom_read::{Environment, Head, Input, Json, Out, Reader};

pub struct Pi;

impl Reader for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has("type", &["session"]) && head.has_key("cwd") && !head.has_key("parentUuid")
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        vec![environment.folder("PI_CODING_AGENT_DIR", ".pi/agent").join("sessions")]
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        input.json_lines(out, |record, out| {
            let (needs, time) = (out.needs, record.get("timestamp").time());
            match record.get("type").text() {
                "session" => {
                    (out.session.id, out.session.cwd) = (record.get("id").text().into(), record.get("cwd").string());
                    let parent = Path::new(record.any(&["parentSession", "branchedFrom"]).text())
                        .file_stem()
                        .and_then(|stem| stem.to_str());
                    if let Some(id) = parent.and_then(|stem| stem.rsplit('_').next()) {
                        (out.session.parent, out.session.origin) = (Some(id.into()), Origin::Fork);
                    }
                }
                "session_info" => out.session.title = record.get("name").string(),
                "compaction" => {
                    out.emit(Event::at(
                        time,
                        Body::Compaction { automatic: false, before: Some(record.get("tokensBefore").count()) },
                    ));
                    out.emit(Event::at(
                        time,
                        Body::context(ContextKind::Summary, "summary", record.get("summary").text(), &needs),
                    ));
                }
                _ => message(record.get("message"), &needs, &mut |body| out.emit(Event::at(time, body))),
            }
        })
    }
}

fn message(message: Json, needs: &Needs, emit: &mut dyn FnMut(Body)) {
    let content = message.get("content");
    match message.get("role").text() {
        "user" => human::sort_raw(&content.joined_text(), needs, emit),
        "assistant" => {
            let [input, output, cache_read, cache_write] =
                message.get("usage").pick(["input", "output", "cacheRead", "cacheWrite"]).map(Json::count);
            let (model, context) = (message.get("model").text().into(), input + cache_read + cache_write);
            emit(Body::Usage(Usage { model, input, output, cache_read, cache_write, context, ..Usage::default() }));
            emit(Body::reply(&content.joined_text(), needs));
            for call in content.items().filter(|block| block.get("type").text() == "toolCall") {
                emit(tools::call(Id::of(call.get("id").text()), call.get("name").text(), call.get("arguments"), needs));
            }
            if message.get("stopReason").text() == "aborted" {
                emit(Body::Interrupt);
            }
        }
        "toolResult" => {
            let (call, status) =
                (Id::of(message.get("toolCallId").text()), Status::from_success(!message.get("isError").is_true()));
            let labels: &[&str] =
                if message.get("toolName").text() == "bash" { &["Command exited with code "] } else { &[] };
            emit(Body::Result(tools::command_outcome(call, status, content.joined_text(), labels)));
        }
        "bashExecution" => {
            emit(Body::context(ContextKind::Injected, "shell output", message.get("output").text(), needs))
        }
        _ => {}
    }
}
