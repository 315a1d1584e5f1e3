//! Deciding from a glance which lines to parse. Tool results are most of the bytes, and seldom matter.

use super::Note;
use crate::tools::{self, Kind};
use memchr::memmem::Finder;
use std::sync::LazyLock;
use stillroom_model::{Body, Event, Id, Needs, Outcome, Status, Time};
use stillroom_read::skim::{Skim, decoded_length};
use stillroom_read::{Notes, Triage};

const OPENING: &[u8] = b"{\"parentUuid\":";
static SECOND_RECORD: LazyLock<[Finder; 2]> = LazyLock::new(|| [OPENING, b"}{\""].map(Finder::new));
static NAME: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\"name\""));

/// `None` whenever the line is not exactly what Claude Code usually writes.
pub fn glance(line: &[u8], needs: &Needs, notes: &mut Notes<Note>) -> Option<Triage> {
    let rest = line.strip_prefix(OPENING)?;
    let (mut skim, mut is_sidechain, mut is_progress) = (Skim(rest), false, false);
    skim.value()?;
    let (triage, result) = loop {
        match skim.key()?? {
            b"isSidechain" => is_sidechain = skim.value()? == b"true",
            b"type" => is_progress = skim.string()? == b"progress",
            b"data" if is_progress => break (progress(skim, needs)?, None),
            b"message" if !needs.text => break message(skim, is_sidechain, needs)?,
            b"message" | b"attachment" => return None,
            _ => _ = skim.value()?,
        }
    };
    if SECOND_RECORD.iter().any(|finder| finder.find(rest).is_some()) {
        return None;
    }
    result.into_iter().for_each(|event| notes.push(Note::Event(event)));
    Some(triage)
}

fn progress(mut data: Skim, needs: &Needs) -> Option<Triage> {
    let is_subagent = needs.usage && data.seek("type")?.string()? == b"agent_progress";
    let matters = is_subagent && (needs.text || data.seek("message")?.seek("type")?.string()? != b"user");
    (!matters).then_some(Triage::Done)
}

fn message(mut skim: Skim, is_sidechain: bool, needs: &Needs) -> Option<(Triage, Option<Event>)> {
    let whole = skim.0;
    if skim.seek("role")?.string()? == b"assistant" {
        let may_be_work = |at: usize| {
            let mut skim = Skim(&whole[at + 6..]);
            !skim.eat(b':') || skim.string().is_none_or(|name| tools::kind(name) != Kind::Other)
        };
        let matters = needs.usage || needs.commands.is_some() && NAME.find_iter(whole).any(may_be_work);
        return (!matters).then_some((Triage::Done, None));
    }
    skim.seek("content")?.eat(b'[').then_some(())?;
    let (mut call, mut content) = (None, &[][..]);
    while let Some(key) = skim.key()? {
        match (key, skim.value()?) {
            (b"tool_use_id", id) => call = Some(Id::of(Skim(id).string()?)),
            (b"content", value) => content = value,
            (b"is_error", b"true") => return None,
            _ => {}
        }
    }
    // A second block may be a note from the person.
    (skim.eat(b']') && skim.eat(b'}')).then_some(())?;
    let mut time = None;
    while let Some(key) = skim.key()? {
        match key {
            b"timestamp" => time = Some(skim.string()?),
            b"toolUseResult" if skim.0.starts_with(b"{\"q") || skim.0.starts_with(b"{\"an") => return None,
            b"toolUseResult" => break,
            _ => _ = skim.value()?,
        }
    }
    let call = call?;
    if !needs.usage {
        return Some((Triage::ResultOf(call), None));
    }
    let size = decoded_length(content.strip_prefix(b"\"")?.strip_suffix(b"\"")?) as u32;
    let outcome = Outcome { call, status: Status::Ok, size, ..Outcome::default() };
    let event = Event::at(Time::parse(std::str::from_utf8(time?).ok()?), Body::Result(outcome));
    Some((Triage::Done, Some(Event { chain: if is_sidechain { Id::of("subagent") } else { Id::default() }, ..event })))
}
