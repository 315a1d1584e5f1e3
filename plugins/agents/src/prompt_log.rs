//! `history.jsonl`: the prompts of all sessions, which Claude Code and Codex keep after the transcripts are gone.

use crate::human;
use anyhow::Result;
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use stillroom_model::{Event, Id, Origin, Session, Time};
use stillroom_read::{Input, Out};

/// Old entries name no session. A pause this long is taken to start a new one.
const PAUSE: i64 = 120 * Time::MINUTE;

pub fn read(input: Input, out: &mut Out) -> Result<()> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[(?:Pasted text|Image) #[^\]]*\]").unwrap());
    let mut sessions: BTreeMap<String, (Option<String>, Vec<Event>)> = BTreeMap::new();
    let mut unnamed: BTreeMap<Option<String>, (String, i64)> = BTreeMap::new();
    out.is_shared_file = true;
    input.json_lines(out, |entry, out| {
        let (project, time) = (entry.get("project").string(), entry.any(&["timestamp", "ts"]).time());
        let id = entry.any(&["sessionId", "session_id"]).string().unwrap_or_else(|| {
            let now = time.map_or(0, |time| time.0);
            let (id, last) = unnamed.entry(project.clone()).or_insert((String::new(), i64::MIN));
            if now.saturating_sub(*last) > PAUSE {
                *id = format!("{}{}", Session::UNNAMED, Id::of(entry.get("project").text()).and_number(now as u64));
            }
            *last = now;
            id.clone()
        });
        let events = &mut sessions.entry(id).or_insert((project, Vec::new())).1;
        let text = PLACEHOLDER.replace_all(entry.any(&["display", "text"]).text(), "");
        human::sort_raw(&text, &out.needs, &mut |body| events.push(Event::at(time, body)));
    })?;
    for (id, (cwd, events)) in sessions {
        (out.session.id, out.session.cwd, out.session.origin) = (id, cwd, Origin::Mirror);
        events.into_iter().for_each(|event| out.emit(event));
        out.next_session();
    }
    Ok(())
}
