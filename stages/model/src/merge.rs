use crate::{Id, Origin, Session, Time};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

/// What a command kept of one session: rows with ids and times, so that copies can be settled later.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Extracted<Rows> {
    pub session: Session,
    /// The project's root folder, as seen from the machine that read the transcript.
    pub project: String,
    pub rows: Rows,
}

/// The span that `--since` and `--until` leave. Undated rows fall outside any bound.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Period {
    pub fn holds(&self, time: Option<Time>) -> bool {
        self.since.is_none_or(|since| time >= Some(since))
            && self.until.is_none_or(|until| time.is_some_and(|time| time < until))
    }
}

/// Tells the first copy of a record from those in forks, resumes and files saved twice.
#[derive(Default)]
pub struct Copies {
    /// For each stream, what turns one of its ids into the same record's id in a relative.
    relatives: Vec<Vec<Id>>,
    seen: HashSet<Id>,
}

impl Copies {
    /// Drops the mirrors of surviving transcripts, and sorts originals before their copies.
    pub fn order<Rows>(streams: &mut Vec<Extracted<Rows>>) -> Self {
        let own = streams.iter().filter(|each| each.session.origin != Origin::Mirror);
        let parents: HashMap<Id, Option<Id>> =
            own.map(|each| (Id::of(&each.session.id), each.session.parent.as_ref().map(Id::of))).collect();
        streams
            .retain(|each| each.session.origin != Origin::Mirror || !parents.contains_key(&Id::of(&each.session.id)));
        let mut spans: HashMap<String, Vec<_>> = HashMap::default();
        for session in streams.iter().map(|each| &each.session).filter(|session| session.origin != Origin::Mirror) {
            spans
                .entry(session.cwd.clone().unwrap_or_default())
                .or_default()
                .extend(session.started.zip(session.ended));
        }
        streams.retain(|Extracted { session, .. }| {
            let covers = |(start, end): &(Time, Time)| {
                session.started.is_some_and(|time| (start.0 - Time::MINUTE..=end.0 + Time::MINUTE).contains(&time.0))
            };
            !session.id.starts_with(Session::UNNAMED)
                || !session.cwd.as_ref().and_then(|cwd| spans.get(cwd)).is_some_and(|spans| spans.iter().any(covers))
        });
        // The cap ends a cycle of parents.
        let ancestors = |session: &Session| {
            std::iter::successors(session.parent.as_ref().map(Id::of), |id| *parents.get(id)?).take(64)
        };
        streams.sort_by_cached_key(|Extracted { session, .. }| {
            let order = (session.origin == Origin::Mirror, ancestors(session).count(), session.origin);
            (order, session.started, session.ended, session.id.clone(), session.path.clone())
        });
        let mut first_orphan = HashMap::default();
        let relatives = streams.iter().map(|Extracted { session, .. }| {
            let own = Id::of(&session.id);
            // With the parent gone, the first of its children stands in for it.
            let lost = session.parent.as_ref().map(Id::of).filter(|parent| !parents.contains_key(parent));
            let sibling = lost.map(|parent| *first_orphan.entry(parent).or_insert(own));
            ancestors(session).chain(sibling).filter(|&other| other != own).map(|other| other.within(own)).collect()
        });
        Self { relatives: relatives.collect(), seen: HashSet::default() }
    }

    /// The ids that a record of `stream` would have in the sessions that it may be copied from.
    pub fn aliases(&self, stream: usize, id: Id) -> impl Iterator<Item = Id> {
        std::iter::once(id).chain(self.relatives[stream].iter().map(move |&relative| id.within(relative)))
    }

    /// Whether this is the record's first appearance. Ask in the order of the streams.
    pub fn is_first(&mut self, stream: usize, id: Id) -> bool {
        !self.is_inherited(stream, id) && self.seen.insert(id)
    }

    /// Whether a relative had this record first, under an id of its own.
    pub fn is_inherited(&self, stream: usize, id: Id) -> bool {
        self.aliases(stream, id).skip(1).any(|alias| self.seen.contains(&alias))
    }
}
