//! What one parsed record means.

use super::{Note, attachment, result};
use crate::{human, tools};
use stillroom_model::{Body, ContextKind, Event, Id, Needs, Origin, Session, Time, Usage, Via};
use stillroom_read::{Json, Notes};

/// Gives the events of one record their time, chain and ids.
pub struct Emitter<'a> {
    notes: &'a mut Notes<Note>,
    pub needs: &'a Needs,
    record: Id,
    time: Option<Time>,
    chain: Id,
}

impl<'a> Emitter<'a> {
    pub fn for_main(notes: &'a mut Notes<Note>, needs: &'a Needs, record: Id, time: Option<Time>) -> Self {
        Self { notes, needs, record, time, chain: Id::default() }
    }

    pub fn emit(&mut self, body: Body) {
        let id = match &body {
            _ if self.record.is_unset() => Id::default(),
            Body::Prompt { text, .. } => self.record.and(text),
            Body::Call(call) => self.record.and_number(call.call.0),
            Body::Result(outcome) => self.record.and_number(outcome.call.0),
            Body::Context(context) => self.record.and(&context.name).and_number(u64::from(context.size)),
            Body::Reply { size, .. } => self.record.and_number(u64::from(*size)),
            _ => self.record,
        };
        self.emit_as(id, body);
    }

    pub fn emit_as(&mut self, id: Id, body: Body) {
        self.notes.push(Note::Event(Event { id, time: self.time, chain: self.chain, body }));
    }

    /// Emits user-role text as the person's words, unless it is a subagent's.
    pub fn words(&mut self, text: &str, via: Via) {
        let needs = self.needs;
        if self.chain.is_unset() {
            human::sort(text, via, needs, &mut |body| self.emit(body));
        } else {
            self.emit(Body::context(ContextKind::Plan, "task", text, needs));
        }
    }
}

pub fn record(record: Json, needs: &Needs, notes: &mut Notes<Note>) {
    let [kind, message, uuid, time, sidechain, fork] =
        record.pick(["type", "message", "uuid", "timestamp", "isSidechain", "forkedFrom"]);
    let (kind, time) = (kind.text(), time.time());
    let has_result = || message.get("content").items().any(|block| block.get("type").text() == "tool_result");
    let from_user = kind == "user" && !has_result();
    if from_user || matches!(kind, "user" | "assistant" | "attachment" | "system") && notes.once() {
        notes.push(Note::About(Box::new(about(record)), from_user));
    }
    let chain =
        if sidechain.is_true() { Id::of(record.get("agentId").as_str().unwrap_or("subagent")) } else { Id::default() };
    let uuid = fork.get("messageUuid").as_str().or(uuid.as_str()).map(Id::of).unwrap_or_default();
    let out = &mut Emitter { notes, needs, record: uuid, time, chain };
    match kind {
        "user" => user(record, message, out),
        "assistant" => assistant(message, out),
        "attachment" => attachment::decode(record, out),
        "progress" if needs.usage && record.at(&["data", "type"]).text() == "agent_progress" => {
            let nested = record.at(&["data", "message"]);
            out.chain = Id::of(record.at(&["data", "agentId"]).as_str().unwrap_or("subagent"));
            out.record = nested.get("uuid").as_str().map_or(uuid, Id::of);
            match nested.get("type").text() {
                "user" if needs.text => user(nested, nested.get("message"), out),
                "user" => {}
                _ => assistant(nested.get("message"), out),
            }
        }
        "system" if record.get("subtype").text() == "compact_boundary" => {
            let about = record.get("compactMetadata");
            let before = Some(about.get("preTokens").count()).filter(|&tokens| tokens > 0);
            out.emit(Body::Compaction { automatic: about.get("trigger").text() == "auto", before });
        }
        "system" if record.get("content").text().starts_with("<command-") => {
            out.words(record.get("content").text(), Via::Typed)
        }
        "queue-operation" => {
            let (operation, text) = (record.get("operation").text().into(), record.get("content").joined_text());
            notes.push(Note::Queue { operation, text, time });
        }
        "custom-title" | "ai-title" => {
            let title = record.any(&["customTitle", "aiTitle"]).string();
            title.into_iter().for_each(|text| notes.push(Note::Title { text, chosen: kind == "custom-title" }));
        }
        "pr-link" => out.emit(Body::PullRequest { url: record.get("prUrl").text().into() }),
        _ => {}
    }
}

fn about(record: Json) -> Session {
    let parent = record.at(&["forkedFrom", "sessionId"]).string();
    let origin = match record.get("isSidechain").is_true() {
        true => Origin::Subagent,
        false if parent.is_some() || record.get("sessionKind").text() == "bg" => Origin::Fork,
        false => Origin::Native,
    };
    let [id, cwd, branch, version] = record.pick(["sessionId", "cwd", "gitBranch", "version"]).map(Json::string);
    Session { id: id.unwrap_or_default(), cwd, branch, version, origin, parent, ..Session::default() }
}

/// Whether the record's own marks say that no person wrote it.
pub fn is_machine(record: Json) -> bool {
    record.get("isMeta").is_true()
        || record.at(&["origin", "kind"]).as_str().is_some_and(|kind| kind != "human")
        || matches!(record.get("promptSource").text(), "system" | "suggestion_accepted")
}

fn user(record: Json, message: Json, out: &mut Emitter) {
    let content = message.get("content");
    let mut via = Via::Typed;
    for block in content.items().filter(|block| block.get("type").text() == "tool_result") {
        result::decode(block, record, out);
        via = Via::Approval;
    }
    for block in content.as_str().map(|_| content).into_iter().chain(content.items()) {
        if block.get("type").text() == "image" {
            out.emit(Body::context(ContextKind::Image, "image", "", out.needs));
        }
        let Some(text) = block.as_str().or(block.get("text").as_str()) else { continue };
        if record.get("isCompactSummary").is_true() {
            out.emit(Body::context(ContextKind::Summary, "summary", text, out.needs));
        } else if is_machine(record) {
            out.emit(Body::context(ContextKind::Injected, "skill or command text", text, out.needs));
        } else if record.get("planContent").exists() {
            out.emit(Body::context(ContextKind::Plan, "plan", text, out.needs));
        } else {
            let source = record.get("promptSource").text();
            let is_sdk = record.get("entrypoint").text().starts_with("sdk-") && !matches!(source, "typed" | "queued");
            let is_hosted = text.starts_with("<system_instruction") || text.starts_with("<system-instruction");
            let is_editor = record.get("entrypoint").text().starts_with("claude-");
            out.notes.push(Note::Scripted((!is_hosted).then_some(is_sdk || source == "sdk" && !is_editor)));
            out.words(text, via);
        }
    }
}

fn assistant(message: Json, out: &mut Emitter) {
    let [model, id, content, stop_reason, counts] = message.pick(["model", "id", "content", "stop_reason", "usage"]);
    if model.text() == "<synthetic>" {
        return;
    }
    if out.needs.usage && counts.exists() {
        let id = id.as_str().map_or(out.record, Id::of);
        let (response, advisors) = usages(counts, model.text(), !stop_reason.exists());
        (0..).zip(advisors).for_each(|(index, advisor)| out.emit_as(id.and_number(index), Body::Usage(advisor)));
        out.emit_as(id, Body::Usage(response));
    }
    for block in content.as_str().map(|_| content).into_iter().chain(content.items()) {
        let [kind, name, text] = block.pick(["type", "name", "text"]);
        if kind.text() == "tool_use" {
            if is_needed(tools::kind(name.text().as_bytes()), out.needs) {
                out.emit(tool_use(block, out.needs));
            }
        } else if let Some(text) = block.as_str().or(text.as_str()).filter(|_| out.needs.text) {
            out.emit(Body::reply(text, out.needs));
        } else if let Some(thought) = block.get("thinking").as_str().filter(|text| out.needs.text && !text.is_empty()) {
            out.emit(Body::context(ContextKind::Thinking, "thinking", thought, out.needs));
        }
    }
}

pub fn is_needed(tool: tools::Kind, needs: &Needs) -> bool {
    if tool == tools::Kind::Other { needs.usage } else { needs.commands }
}

pub fn tool_use(block: Json, needs: &Needs) -> Body {
    let [id, name, input] = block.pick(["id", "name", "input"]);
    tools::call(Id::of(id.text()), name.text(), input, needs)
}

/// A response's own usage, and that of the advisors that it consulted.
pub fn usages(counts: Json, model: &str, partial: bool) -> (Usage, Vec<Usage>) {
    let (mut response, mut advisors) = (usage(counts, model, partial), Vec::new());
    for step in counts.get("iterations").items() {
        let step_usage = usage(step, step.get("model").text(), false);
        match step.get("type").text() {
            "advisor_message" => advisors.push(Usage { context: 0, ..step_usage }),
            "message" if step_usage.context > 0 => response.context = step_usage.context,
            _ => {}
        }
    }
    (response, advisors)
}

fn usage(counts: Json, model: &str, partial: bool) -> Usage {
    let [input, output, read, write, split, speed, region] = counts.pick([
        "input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cache_creation",
        "speed",
        "inference_geo",
    ]);
    let [minutes, hour] = split.pick(["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"]).map(Json::count);
    // Some versions leave the total at 0 beside the split.
    let cache_write = if write.count() == 0 { minutes + hour } else { write.count() };
    Usage {
        model: model.into(),
        input: input.count(),
        output: output.count(),
        cache_read: read.count(),
        cache_write,
        cache_write_1h: hour.min(cache_write),
        context: input.count() + read.count() + cache_write,
        partial,
        fast: speed.text() == "fast",
        regional: region.text() == "us",
        ..Usage::default()
    }
}
