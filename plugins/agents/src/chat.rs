//! Any chat log: Markdown or plain text with speakers' labels, or JSON messages with `role` and `content`.

use crate::human;
use anyhow::{Result, ensure};
use regex::Regex;
use std::sync::LazyLock;
use stillroom_model::text::without_colours;
use stillroom_model::{Body, Event, Via};
use stillroom_read::{Head, Input, Json, Out, Reader};

const PEOPLE: &str = "user|human|you|me|prompt|developer|用户|ユーザー|사용자";
const OTHERS: &str = "assistant|ai|claude code|claude|chatgpt|gpt|bot|agent|codex|gemini|github copilot|copilot|cursor|model|\
    response|system|tool|助手|アシスタント|어시스턴트";

pub struct Chat;

impl Reader for Chat {
    fn name(&self) -> &'static str {
        "markdown"
    }

    fn recognises(&self, head: &Head) -> bool {
        let is_text = !head.bytes().iter().take(1024).any(|byte| matches!(byte, 0..9));
        is_text && (!is_json(head) || head.has_key("role") && head.has_key("content"))
    }

    fn is_searched(&self) -> bool {
        false
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        let head = input.head();
        if !is_json(head) {
            return read_text(input, out);
        }
        ensure!(head.has_key("role"), "it is JSON without `role` and `content`");
        let first_line = head.bytes().split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
        if first_line.starts_with(b"[") || first_line == b"{" {
            let is_agents = head.has_key("parentUuid") || head.has_key("message") && head.contains("<user_query>");
            ensure!(!is_agents, "it is an agent's transcript saved as one JSON value; save it with one record a line");
            input.document(|messages| read_messages(messages, out))
        } else {
            input.json_lines(out, read_messages)
        }
    }
}

fn is_json(head: &Head) -> bool {
    let mut marks = head.bytes().iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b']')))
}

fn read_messages(value: Json, out: &mut Out) {
    for message in value.items().chain(value.get("messages").items()).chain([value]) {
        let (role, text, needs) =
            (message.get("role").text().to_lowercase(), message.get("content").joined_text(), out.needs);
        let mut emit = |body| out.emit(Event::at(message.any(&["timestamp", "time", "created_at"]).time(), body));
        match role.as_str() {
            "user" | "human" => human::sort(&text, Via::Typed, &needs, &mut emit),
            "assistant" | "ai" | "model" => emit(Body::reply(&text, &needs)),
            _ => {}
        }
    }
}

/// Whether a line opens a person's turn or another's, and the text after the label.
fn label(line: &str) -> Option<(bool, &str)> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        let name = |person| format!(r"(?:[^\x00-\x7f]+ )?(?:(?<{person}>{PEOPLE})|{OTHERS})(?: said)?(?: *\([^)]*\))?");
        let (labelled, alone) = (name("a"), name("b"));
        let inline = format!(r"(?:[#>]+ *|- )?(?:\[[^\]]*\] *)?[*_\[]*{labelled}[*_\]]* *[:：][*_]*");
        Regex::new(&format!(r"(?i)^(?:{inline}|(?:#+ *[*_]*|[*_\[]+){alone}[*_\]]* *$)")).unwrap()
    });
    let end = LABEL.find(line)?.end();
    let groups = LABEL.captures(&line[..end])?;
    Some((groups.name("a").or(groups.name("b")).is_some(), line[end..].trim_start()))
}

/// The marks of Claude Code's `/export`.
fn terminal_label(line: &str) -> Option<(bool, &str)> {
    let after = |marks: &[&str]| marks.iter().find_map(|mark| line.strip_prefix(mark));
    after(&["> ", "❯ "]).map(|text| (true, text)).or_else(|| after(&["⏺ ", "● ", "  ⎿"]).map(|text| (false, text)))
}

pub fn read_text(input: Input, out: &mut Out) -> Result<()> {
    let head = without_colours(&String::from_utf8_lossy(input.head().bytes())).into_owned();
    let is_terminal = head.lines().any(|line| line.starts_with(['⏺', '●']));
    let label = if is_terminal { terminal_label } else { label };
    // Without any label, all of it is taken as the person's words, a paragraph at a time.
    let is_unlabelled = !head.lines().any(|line| label(line).is_some());
    let holds_json = is_unlabelled && ["\"role\":", "\"messages\":"].iter().any(|key| head.contains(key));
    ensure!(!holds_json, "it has JSON messages below other text; remove what stands above the first message");
    // Where headings name the speakers, `user: root` at the start of a line is just text.
    let uses_headings = head.lines().find(|line| label(line).is_some()).is_some_and(|line| line.starts_with('#'));
    let (needs, mut from_person, mut turn, mut fence) = (out.needs, is_unlabelled.then_some(true), String::new(), 0);
    let mut finish = |from_person: Option<bool>, turn: &mut String| {
        let (text, mut emit) =
            (turn.trim().trim_end_matches("\n---").trim_end(), |body| out.emit(Event::at(None, body)));
        match from_person {
            Some(true) => human::sort(text, Via::Typed, &needs, &mut emit),
            Some(false) => emit(Body::reply(text, &needs)),
            None => {}
        }
        turn.clear();
    };
    input.lines(|line| {
        let plain = without_colours(line);
        let mut line = &*plain;
        // A fence that is never closed must not swallow the rest of the log.
        fence = if line.trim_start().starts_with("```") { if fence > 0 { 0 } else { 400 } } else { fence.max(1) - 1 };
        if let Some((person, text)) =
            (fence == 0 && (!uses_headings || line.starts_with('#'))).then(|| label(line)).flatten()
        {
            finish(from_person.replace(person), &mut turn);
            (line, fence) = (text, if text.starts_with("```") { 400 } else { 0 });
        } else if is_unlabelled && fence == 0 && line.trim().is_empty() {
            finish(from_person, &mut turn);
        }
        if needs.text || from_person == Some(true) {
            turn.extend([line, "\n"]);
        }
    })?;
    finish(from_person, &mut turn);
    Ok(())
}
