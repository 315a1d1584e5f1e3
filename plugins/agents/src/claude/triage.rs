//! The fast path: finding the few bytes of a line that matter, so that only those are parsed.
//!
//! Inside a JSON string every quote is escaped, so `{"` marks where an object opens. One search for it gives a
//! line's outline. Every function gives `None` unless the line is laid out exactly as Claude Code writes it, and the
//! whole line is then parsed, with the same result.

use super::Note;
use super::decode::{self, Emitter};
use crate::tools::{self, Kind};
use memchr::memmem::{Finder, FinderRev};
use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::LazyLock;
use stillroom_model::{Body, Event, Id, Needs, Outcome, Status, Time, Usage};
use stillroom_read::skim::{Skim, decoded_length};
use stillroom_read::{Notes, Parser, Triage};

const AFTER_REPLY: &[u8] = b",\"type\":\"assistant\",\"uuid\":";

struct Searches {
    object: Finder<'static>,
    record: Finder<'static>,
    progress: Finder<'static>,
    history: Finder<'static>,
    after_history: FinderRev<'static>,
    after_reply: FinderRev<'static>,
    after_content: FinderRev<'static>,
    after_result: FinderRev<'static>,
}

static SEARCH: LazyLock<Searches> = LazyLock::new(|| Searches {
    object: Finder::new(b"{\""),
    record: Finder::new(b"\"parentUuid\""),
    history: Finder::new(b",\"normalizedMessages\":[{"),
    after_history: FinderRev::new(b"],\"type\":\"agent_progress\""),
    progress: Finder::new(b"\"type\":\"progress\""),
    after_reply: FinderRev::new(AFTER_REPLY),
    after_content: FinderRev::new(b"],\"stop_reason\":"),
    after_result: FinderRev::new(b"}]},\""),
});

/// Where a line's objects open.
#[derive(Default)]
struct Outline {
    /// The message or the progress data, and the first object in it.
    payload: usize,
    block: Option<usize>,
    usage: Option<usize>,
    /// The side copy of a tool's result.
    details: Option<usize>,
    /// There may be a second block, typed answers, or the mark of a fork.
    has_more: bool,
}

fn outline(line: &[u8], payload: usize) -> Option<Outline> {
    let mut outline = Outline { payload, ..Outline::default() };
    for at in SEARCH.object.find_iter(&line[payload + 1..]).map(|at| payload + 1 + at) {
        let (before, key) = (&line[..at], &line[at + 2..]);
        outline.block.get_or_insert(at);
        if before.ends_with(b"}") || key.starts_with(b"parentUuid\"") || key.starts_with(b"type\":\"queue-") {
            // A second record on the line.
            return None;
        } else if before.ends_with(b"},") {
            outline.has_more |= outline.details.is_none() && outline.usage.is_none();
        } else if before.ends_with(b"\"usage\":") {
            outline.usage = Some(at);
        } else if before.ends_with(b"\"toolUseResult\":") {
            outline.details = Some(at);
        } else {
            outline.has_more |= before.ends_with(b"\"answers\":") || before.ends_with(b"\"forkedFrom\":");
        }
    }
    Some(outline)
}

pub fn glance(line: &[u8], needs: &Needs, notes: &mut Notes<Note>) -> Option<Triage> {
    if line.starts_with(b"{\"type\":\"file-history-snapshot\"") {
        return outline(line, 0).map(|_| Triage::Done);
    }
    let mut head = Skim(line.strip_prefix(b"{\"parentUuid\":")?);
    let (before, payload) = line.split_at(1 + SEARCH.object.find(&line[1..])?);
    if before.ends_with(b"\"data\":") {
        return progress(line, before, needs, notes);
    }
    let outline = outline(line, before.len())?;
    // Most attachments are context, which only usage and text need.
    if before.ends_with(b"\"attachment\":") && !needs.usage && !notes.is_fresh() && !outline.has_more {
        return (Skim(payload).seek("type")?.string()? != b"queued_command").then_some(Triage::Done);
    }
    head.value()?;
    let is_main = head.0.starts_with(b",\"isSidechain\":false");
    (is_main || head.0.starts_with(b",\"isSidechain\":true")).then_some(())?;
    // The first record parsed is what describes the session.
    (before.ends_with(b"\"message\":") && !needs.text && !outline.has_more && !notes.is_fresh()).then_some(())?;
    match payload.strip_prefix(b"{\"role\":\"user\",\"content\":[{\"tool_use_id\":") {
        Some(result) => tool_result(line, Skim(result), &outline, is_main, needs, notes),
        None => reply(line, &outline, is_main, needs, notes),
    }
}

/// Of all progress records, only a subagent's messages matter, and for usage only its responses.
fn progress(line: &[u8], head: &[u8], needs: &Needs, notes: &mut Notes<Note>) -> Option<Triage> {
    SEARCH.progress.find(head)?;
    // Some versions repeat the subagent's whole conversation in every record, which can be most of a file.
    let (mut line, mut data) = (Cow::from(line), Skim(&line[head.len()..]));
    if let Some(start) = SEARCH.history.find(&line) {
        let end = start + SEARCH.after_history.rfind(&line[start..])?;
        SEARCH.record.find(&line[start..end]).is_none().then_some(())?;
        line = [&line[..start], &line[end + 1..]].concat().into();
    }
    outline(&line, head.len())?;
    if !needs.usage {
        return Some(Triage::Done);
    }
    let message = match data.key()?? {
        b"type" if data.string()? != b"agent_progress" => return Some(Triage::Done),
        b"type" => data.seek("message")?,
        b"message" => &mut data,
        _ => return None,
    };
    if needs.text || message.seek("type")?.string()? != b"user" {
        Parser::parse(&line, |record| decode::record(record, needs, notes))?;
    }
    Some(Triage::Done)
}

fn tool_result(
    line: &[u8],
    mut block: Skim,
    outline: &Outline,
    is_main: bool,
    needs: &Needs,
    notes: &mut Notes<Note>,
) -> Option<Triage> {
    let call = Id::of(block.string()?);
    let content = block.0.strip_prefix(b",\"type\":\"tool_result\",\"content\":")?;
    let is_refusal =
        content.get(..content.len().min(48))?.windows(9).any(|start| start == b"\"The user" || start == b"\"Permissi");
    if !needs.usage {
        return (!is_refusal).then_some(Triage::ResultOf(call));
    }
    let text = content.strip_prefix(b"\"").filter(|_| !is_refusal)?;
    let end = SEARCH.after_result.rfind(&line[..outline.details.unwrap_or(line.len())])?;
    let text = line.get(line.len() - text.len()..end)?;
    let text = text.strip_suffix(b",\"is_error\":false").unwrap_or(text).strip_suffix(b"\"")?;
    let outcome = Outcome { call, status: Status::Ok, size: decoded_length(text) as u32, ..Outcome::default() };
    notes.push(Note::Event(Event {
        chain: if is_main { Id::default() } else { Id::of("subagent") },
        ..Event::at(None, Body::Result(outcome))
    }));
    Some(Triage::Done)
}

fn reply(line: &[u8], outline: &Outline, is_main: bool, needs: &Needs, notes: &mut Notes<Note>) -> Option<Triage> {
    let mut message = Skim(line[outline.payload..].strip_prefix(b"{\"model\":")?);
    let (model, id) = (message.string().filter(|model| !model.starts_with(b"<"))?, message.seek("id")?.string()?);
    let block = &line[outline.block?..];
    let tool = match Skim(block).seek("type")?.string()? {
        b"tool_use" => Some(tools::kind(Skim(block).seek("name")?.string()?)),
        b"text" | b"thinking" => None,
        _ => return None,
    };
    let tool = tool.filter(|&kind| decode::is_needed(kind, needs));
    if tool.is_none() && !needs.usage {
        return Some(Triage::Done);
    }
    let usage = outline.usage.filter(|_| is_main)?;
    let content_end = SEARCH.after_content.rfind(&line[..usage])?;
    let mut tail = Skim(&line[usage + SEARCH.after_reply.rfind(&line[usage..])? + AFTER_REPLY.len()..]);
    let (record, time) =
        (Id::of(tail.string()?), Time::parse(std::str::from_utf8(tail.seek("timestamp")?.string()?).ok()?));
    let is_partial = line[content_end..].starts_with(b"],\"stop_reason\":null");
    let counts = if needs.usage { Some(counted(Skim(&line[usage..]).value()?, model, is_partial)?) } else { None };
    let call = match tool {
        Some(kind) => Some(call(line.get(outline.block?..content_end)?, kind, needs)?),
        None => None,
    };
    let mut out = Emitter::for_main(notes, needs, record, time);
    counts.into_iter().for_each(|counts| out.emit_as(Id::of(id), Body::Usage(counts)));
    call.into_iter().for_each(|call| out.emit(call));
    Some(Triage::Done)
}

fn counted(counts: &[u8], model: &[u8], is_partial: bool) -> Option<Usage> {
    // The lines of one response mostly repeat its usage to the letter.
    thread_local!(static LAST: RefCell<(Id, Usage)> = RefCell::default());
    let (key, model) = (Id::of(counts).and(model), std::str::from_utf8(model).ok()?);
    LAST.with_borrow_mut(|(known, usage)| {
        if *known != key {
            let read = Parser::parse(counts, |counts| {
                Some(decode::usages(counts, model, false)).filter(|(_, advisors)| advisors.is_empty())
            });
            (*known, *usage) = (key, read??.0);
        }
        Some(Usage { partial: is_partial, ..usage.clone() })
    })
}

fn call(block: &[u8], kind: Kind, needs: &Needs) -> Option<Body> {
    // Of an edit only the path is needed, and it comes before the file's content.
    let through_path = || {
        let mut rest = Skim(block);
        rest.seek("input")?.seek("file_path")?.string()?;
        Some([&block[..block.len() - rest.0.len()], b"}}"].concat())
    };
    let short = matches!(kind, Kind::Replace | Kind::Write).then(through_path).flatten();
    Parser::parse(short.as_deref().unwrap_or(block), |block| decode::tool_use(block, needs))
}
