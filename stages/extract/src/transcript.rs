//! One conversation, whole and in order, for the commands that explain a single session.

use foldhash::{HashMap, HashSet};
use stillroom_model::text::excerpt;
use stillroom_model::{Action, Body, Copies, Event, Extracted, Id, Needs, Origin, Session};
use stillroom_read::Extractor;
use stillroom_redact::Redacted;

/// Keeps every event. Long texts are shortened, after they have been redacted whole.
pub struct Recorder {
    pub needs: Needs,
    /// The most that is kept of a tool's output or of injected text.
    pub longest: usize,
}

/// A person's or the agent's own words are kept to this many times the length of other text.
const WORDS_KEPT: usize = 8;

impl Extractor for Recorder {
    const NAME: &'static str = "events";
    const IS_CACHED: bool = false;
    type State = Vec<Event>;
    type Rows = Vec<Event>;

    fn needs(&self) -> Needs {
        self.needs
    }

    fn add(&self, events: &mut Vec<Event>, event: Redacted<Event>) {
        let mut event = event.into_inner();
        let shorten = |text: &mut String, limit: usize| {
            if text.len() > limit {
                *text = excerpt(text, limit).into_owned();
            }
        };
        match &mut event.body {
            Body::Result(outcome) if outcome.output.len() > self.longest => {
                // A failure in the part that is cut must still decide the run.
                let failure = crate::checks::failure_line(&outcome.output);
                shorten(&mut outcome.output, self.longest);
                outcome.output.extend(
                    failure
                        .filter(|line| !outcome.output.contains(line))
                        .map(|line| format!("\n[… from the part left out …]\n{line}")),
                );
            }
            Body::Context(context) => shorten(&mut context.text, self.longest),
            Body::Reply { text, .. } => shorten(text, self.longest * WORDS_KEPT),
            Body::Call(call) => {
                if let Action::Other { summary: text } | Action::Plan { plan: text } | Action::Delegate { task: text } =
                    &mut call.action
                {
                    shorten(text, self.longest * 2);
                }
            }
            _ => {}
        }
        events.push(event);
    }

    fn finish(&self, events: Vec<Event>) -> Vec<Event> {
        events
    }
}

/// A redacted conversation with its subagents' events woven in, and each response's usage stated once.
#[derive(Clone)]
pub struct Transcript {
    pub session: Session,
    pub project: String,
    events: Vec<Event>,
}

impl Transcript {
    /// Joins the streams of one conversation. `None` if there are none.
    pub fn join(mut streams: Vec<Extracted<Vec<Event>>>, subagents: bool) -> Option<Self> {
        let mut copies = Copies::order(&mut streams);
        let (mut session, project) = streams.first().map(|first| (first.session.clone(), first.project.clone()))?;
        let is_only_subagents = session.origin == Origin::Subagent;
        let (mut events, mut blocks) = (Vec::new(), Vec::new());
        let mut calls = HashSet::default();
        for (stream, Extracted { session: own, mut rows, .. }) in streams.into_iter().enumerate() {
            session.saw(own.ended);
            // A subagent's file and its parent's progress records hold the same calls.
            rows.retain(|event| match &event.body {
                Body::Usage(_) => copies.is_first(stream, event.id) || !copies.is_inherited(stream, event.id),
                Body::Call(call) if !event.chain.is_unset() => {
                    calls.insert((event.chain, call.call)) && copies.is_first(stream, event.id)
                }
                _ => copies.is_first(stream, event.id),
            });
            match own.origin {
                Origin::Subagent if is_only_subagents => {
                    events.extend(rows.into_iter().map(|event| Event { chain: Id::default(), ..event }))
                }
                Origin::Subagent => {
                    rows.iter_mut()
                        .filter(|event| event.chain.is_unset())
                        .for_each(|event| event.chain = Id::of(&own.id));
                    blocks.extend(rows);
                }
                _ => events.extend(rows),
            }
        }
        blocks.sort_by_key(|event| event.time);
        let (mut blocks, mut woven, mut responses) =
            (blocks.into_iter().peekable(), Vec::<Event>::new(), HashMap::<Id, usize>::default());
        let mut keep = |event: Event| {
            let next = woven.len();
            if let Body::Usage(report) = &event.body
                && let Some(Body::Usage(usage)) =
                    woven.get_mut(*responses.entry(event.id).or_insert(next)).map(|first| &mut first.body)
            {
                return usage.absorb(report);
            }
            woven.push(event);
        };
        for event in events.into_iter().filter(|event| subagents || event.chain.is_unset()) {
            std::iter::from_fn(|| blocks.next_if(|block| block.time < event.time))
                .filter(|_| subagents)
                .for_each(&mut keep);
            keep(event);
        }
        blocks.filter(|_| subagents).for_each(&mut keep);
        Some(Self { session, project, events: woven })
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }
}
