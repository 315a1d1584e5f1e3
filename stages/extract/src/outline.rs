//! Just enough of each session to list it, find it and tell which one it continues.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use stillroom_model::text::one_line;
use stillroom_model::{Body, Copies, Event, Extracted, Id, Needs, Origin, Period, Session, Time};
use stillroom_read::Extractor;
use stillroom_redact::Redacted;

/// After a longer pause, a `/clear` is not taken to continue anything.
const LONGEST_PAUSE: i64 = 120 * Time::MINUTE;
/// Two sessions that both fell silent within this time could each be the one that was cleared.
const TOO_CLOSE: i64 = 2 * Time::MINUTE;

pub struct Outliner;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Rows {
    prompts: Vec<(Id, Option<Time>)>,
    first_prompt: String,
    opens_with_clear: bool,
    exited: bool,
}

impl Extractor for Outliner {
    const NAME: &'static str = "outline";
    type State = Rows;
    type Rows = Rows;

    fn needs(&self) -> Needs {
        // Responses are what date a session's end.
        Needs::USAGE
    }

    fn add(&self, rows: &mut Rows, event: Redacted<Event>) {
        match &event.body {
            Body::Prompt { text, .. } => {
                if rows.prompts.is_empty() {
                    rows.first_prompt = one_line(text, 120);
                }
                rows.prompts.push((event.id, event.time));
                rows.exited = false;
            }
            Body::Slash { name } if name == "clear" => rows.opens_with_clear |= rows.prompts.is_empty(),
            Body::Slash { name } => rows.exited = matches!(&**name, "exit" | "quit"),
            _ => {}
        }
    }

    fn finish(&self, rows: Rows) -> Rows {
        rows
    }
}

/// One conversation, with the files that hold it.
#[derive(Clone, Serialize)]
pub struct Outline {
    #[serde(flatten)]
    pub session: Session,
    pub project: String,
    pub prompts: usize,
    pub first_prompt: String,
    /// Its own transcripts, then those of its subagents.
    pub files: Vec<String>,
    #[serde(skip)]
    opens_with_clear: bool,
    #[serde(skip)]
    exited: bool,
}

/// The conversations active in `period`, newest first.
pub fn outlines(mut streams: Vec<Extracted<Rows>>, period: Period) -> Vec<Outline> {
    let mut copies = Copies::order(&mut streams);
    let (mut outlines, mut positions) = (Vec::<Outline>::new(), HashMap::default());
    for (stream, Extracted { session, project, rows }) in streams.into_iter().enumerate() {
        let prompts = rows
            .prompts
            .iter()
            .filter(|(id, time)| copies.is_first(stream, *id) && period.holds(time.or(session.started)))
            .count();
        let position = *positions.entry(Id::of(session.conversation())).or_insert(outlines.len());
        let (path, ended) = (session.path.clone(), session.ended);
        if position == outlines.len() {
            let Rows { first_prompt, opens_with_clear, exited, .. } = rows;
            let session = Session { id: session.conversation().into(), ..session };
            outlines.push(Outline {
                session,
                project,
                prompts: 0,
                first_prompt,
                files: Vec::new(),
                opens_with_clear,
                exited,
            });
        }
        let outline = &mut outlines[position];
        outline.prompts += prompts;
        outline.session.saw(ended);
        outline.files.extend((!outline.files.contains(&path)).then_some(path));
    }
    outlines
        .retain(|each| each.prompts > 0 || each.session.origin != Origin::Mirror && period.holds(each.session.ended));
    outlines.sort_by_key(|each| std::cmp::Reverse(each.session.ended));
    outlines
}

/// For each session that `/clear` started, the position of the one that it cleared, where that is beyond doubt.
pub fn predecessors(outlines: &[Outline]) -> Vec<Option<usize>> {
    let mut by_folder: HashMap<_, Vec<usize>> = HashMap::default();
    for (index, outline) in
        outlines.iter().enumerate().filter(|(_, outline)| outline.session.origin != Origin::Subagent)
    {
        by_folder.entry((&outline.session.agent, &outline.session.cwd)).or_default().push(index);
    }
    let mut found = vec![None; outlines.len()];
    for mut members in by_folder.into_values() {
        members.sort_by_key(|&index| outlines[index].session.started);
        let mut open: Vec<(i64, i64, usize)> = Vec::new();
        for index in members {
            let outline = &outlines[index];
            let Some((Time(start), Time(end))) = outline.session.started.zip(outline.session.ended) else { continue };
            open.retain(|&(ended, ..)| start - ended <= LONGEST_PAUSE);
            open.sort();
            let mut silent = open.iter().enumerate().rev().filter(|(_, earlier)| earlier.0 <= start + 1000);
            if let Some((position, &(ended, started, earlier))) = silent.next().filter(|_| outline.opens_with_clear)
                && silent
                    .next()
                    .is_none_or(|(_, other)| other.0 < started || ended - other.0 > TOO_CLOSE.max(start - ended))
            {
                found[index] = Some(earlier);
                open.remove(position);
            }
            open.extend((!outline.exited).then_some((end, start, index)));
        }
    }
    found
}
