//! Copilot CLI, which records tokens only as totals when a run ends.

use crate::{human, tools};
use anyhow::Result;
use std::path::PathBuf;
use stillroom_model::{Body, ContextKind, Event, Id, Needs, Session, Status, Usage, Via};
use stillroom_read::{Environment, Head, Input, Json, Out, Reader};

pub struct Copilot;

impl Reader for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has("type", &["session.start", "user.message", "session.shutdown", "assistant.message"])
    }

    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        vec![environment.folder("COPILOT_HOME", ".copilot").join("session-state")]
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        if let Some(folder) = input.folder(0).file_name().filter(|_| input.stem() == "events") {
            out.session.id = folder.to_string_lossy().into();
        }
        input.json_lines(out, |record, out| {
            let (kind, data, needs) = (record.get("type").text(), record.get("data"), out.needs);
            if kind == "session.start" {
                let [cwd, branch, repository] = data.get("context").pick(["cwd", "branch", "repository"]);
                out.session.id = data.get("sessionId").string().unwrap_or(out.session.id.clone());
                (out.session.cwd, out.session.branch) = (cwd.string(), branch.string());
                (out.session.remote, out.session.version) =
                    (Session::remote_name(repository.text()), data.get("copilotVersion").string());
            }
            let chain = record
                .get("agentId")
                .as_str()
                .or(data.get("parentToolCallId").as_str())
                .map(Id::of)
                .unwrap_or_default();
            let time = record.get("timestamp").time();
            decode(kind, data, chain.is_unset(), &needs, &mut |body| {
                out.emit(Event { chain, ..Event::at(time, body) })
            });
        })
    }
}

fn decode(kind: &str, data: Json, is_main: bool, needs: &Needs, emit: &mut dyn FnMut(Body)) {
    let (content, call) = (data.get("content").text(), Id::of(data.get("toolCallId").text()));
    match kind {
        "user.message" if is_main && matches!(data.get("source").text(), "" | "user") => {
            human::sort(content, Via::Typed, needs, emit)
        }
        "user.message" => emit(Body::context(ContextKind::Injected, data.get("source").text(), content, needs)),
        "assistant.message" => emit(Body::reply(content, needs)),
        "tool.execution_start" => emit(tools::call(call, data.get("toolName").text(), data.get("arguments"), needs)),
        "tool.execution_complete" => {
            let output = data.at(&["result", "content"]).as_str().unwrap_or(data.at(&["error", "message"]).text());
            let labels: &[&str] = if output.trim_end().ends_with('>') { &[" with exit code "] } else { &[] };
            emit(Body::Result(tools::command_outcome(
                call,
                Status::from_success(data.get("success").is_true()),
                output.into(),
                labels,
            )));
        }
        "abort" => emit(Body::Interrupt),
        "session.compaction_complete" => {
            emit(Body::Compaction { automatic: false, before: Some(data.get("preCompactionTokens").count()) })
        }
        "session.shutdown" => {
            for (model, metrics) in data.get("modelMetrics").entries() {
                let keys = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"];
                let [whole, cache_read, cache_write, output] = metrics.get("usage").pick(keys).map(Json::count);
                let input = whole.saturating_sub(cache_read + cache_write);
                emit(Body::Usage(Usage {
                    model: model.into(),
                    input,
                    cache_read,
                    cache_write,
                    output,
                    ..Usage::default()
                }));
            }
        }
        _ => {}
    }
}
