//! What one parsed record means.

use super::{Note, calls, tokens};
use crate::human;
use stillroom_model::{Action, Body, Call, ContextKind, Event, Id, Needs, Origin, Session, Time, Via};
use stillroom_read::{Json, Notes};

pub fn record(record: Json, needs: &Needs, notes: &mut Notes<Note>) {
    let [envelope, payload, time, ordinal] = record.pick(["type", "payload", "timestamp", "ordinal"]);
    let time = time.time();
    if ordinal.exists() {
        notes.push(Note::Ordinal(ordinal.count()));
    }
    // The oldest files have a bare header and bare items.
    let (envelope, payload) = match envelope.text() {
        "" if record.get("id").exists() => ("session_meta", record),
        _ if !payload.exists() => ("response_item", record),
        envelope => (envelope, payload),
    };
    let event = |body| Note::Event(Event::at(time, body));
    let item = payload.get("item");
    match (envelope, payload.get("type").text()) {
        ("session_meta", _) => {
            notes.push(start(payload));
            let instructions = payload.at(&["base_instructions", "text"]).as_str();
            instructions
                .into_iter()
                .for_each(|text| notes.push(event(Body::context(ContextKind::System, "system prompt", text, needs))));
        }
        ("turn_context", _) | (_, "task_started" | "thread_settings_applied") => {
            payload.get("cwd").string().into_iter().for_each(|cwd| notes.push(Note::Folder(cwd)));
            notes.push(Note::Tokens(tokens::settings(payload)));
        }
        ("token_usage_record", _) | (_, "token_count" | "token_usage_record") => {
            if needs.usage {
                notes.push(Note::Tokens(tokens::counts(payload, time)))
            }
        }
        ("compacted", _) => {
            notes.push(event(Body::Compaction { automatic: false, before: None }));
            let kept = payload.get("replacement_history").items().map(|item| item.get("content").joined_text());
            let summary = kept.chain([payload.get("message").text().into()]).collect::<Vec<_>>().join("\n");
            notes.push(event(Body::context(ContextKind::Summary, "summary", summary.trim(), needs)));
        }
        (_, "turn_aborted") => notes.push(event(Body::Interrupt)),
        (_, "thread_name_updated") => notes.push(Note::Title(payload.get("thread_name").text().into())),
        (_, "user_message") => shown(payload.get("message").text(), time, needs, notes),
        (_, "agent_message") => reply(payload.get("message").text(), time, needs, notes),
        (_, "item_completed") => match item.get("type").text() {
            "UserMessage" => shown(&item.get("content").joined_text(), time, needs, notes),
            "AgentMessage" => reply(&item.get("content").joined_text(), time, needs, notes),
            _ => calls::decode(item, time, needs).into_iter().for_each(|note| notes.push(Note::Call(note))),
        },
        (_, "message") if payload.get("role").text() == "assistant" => {
            reply(&payload.get("content").joined_text(), time, needs, notes)
        }
        (_, "message") => {
            let content = payload.get("content");
            for text in content.as_str().into_iter().chain(content.items().filter_map(|part| part.get("text").as_str()))
            {
                if let Some(cwd) =
                    text.starts_with("<environment_context").then(|| human::element(text, "cwd")).flatten()
                {
                    notes.push(Note::Folder(cwd.into()));
                }
                if payload.get("role").text() != "user" {
                    let kind = if text.starts_with("<skills_") { ContextKind::Listing } else { ContextKind::System };
                    notes.push(event(Body::context(kind, "developer message", text, needs)));
                    continue;
                }
                human::sort(text, Via::Typed, needs, &mut |body| match body {
                    Body::Prompt { .. } => notes.push(Note::Sent(Event::at(time, body))),
                    _ => notes.push(event(body)),
                });
            }
        }
        _ => calls::decode(payload, time, needs).into_iter().for_each(|note| notes.push(Note::Call(note))),
    }
}

/// The twin record supplies whatever surrounds the person's words.
fn shown(text: &str, time: Option<Time>, needs: &Needs, notes: &mut Notes<Note>) {
    human::sort(text, Via::Typed, needs, &mut |body| {
        if matches!(body, Body::Prompt { .. }) {
            notes.push(Note::Shown(Event::at(time, body)));
        }
    });
}

fn reply(text: &str, time: Option<Time>, needs: &Needs, notes: &mut Notes<Note>) {
    if let Some(plan) = human::element(text, "proposed_plan").filter(|_| needs.text) {
        let call =
            Call { call: Id::of(plan), tool: "plan".into(), action: Action::Plan { plan: plan.into() }, size: 0 };
        notes.push(Note::Event(Event { id: Id::of(plan), ..Event::at(time, Body::Call(call)) }));
    }
    if needs.text {
        // The desktop app draws lines such as `::git-push{…}` as buttons.
        let is_button = |line: &&str| line.starts_with("::") && line.contains('{') && line.trim_end().ends_with('}');
        let words: String = text.split_inclusive('\n').filter(|line| !is_button(line)).collect();
        notes.push(Note::Reply(Event::at(time, Body::reply(&words, needs)), Id::of(text)));
    }
}

fn start(meta: Json) -> Note {
    let spawned_by = meta.at(&["source", "subagent", "thread_spawn", "parent_thread_id"]).string();
    let parent = spawned_by.or(meta.any(&["forked_from_id", "parent_thread_id"]).string());
    let origin = match meta.at(&["source", "subagent"]).exists() || meta.get("thread_source").text() == "subagent" {
        true => Origin::Subagent,
        false if parent.is_some() => Origin::Fork,
        false => Origin::Native,
    };
    let mut about = Session {
        id: meta.get("id").text().into(),
        cwd: meta.get("cwd").string(),
        branch: meta.at(&["git", "branch"]).string(),
        remote: Session::remote_name(meta.at(&["git", "repository_url"]).text()),
        version: meta.get("cli_version").string(),
        origin,
        parent,
        ..Session::default()
    };
    about.saw(meta.get("timestamp").time());
    Note::Start {
        about: Box::new(about),
        scripted: meta.get("source").text() == "exec",
        paginated: meta.get("history_mode").text() == "paginated",
        first_own: meta.get("subagent_history_start_ordinal").count(),
    }
}
