//! `distill events`: every event in one shape, streamed.

use crate::scope::{self, Scope};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::io::{BufWriter, Write};
use stillroom::agents::events::Line;
use stillroom::flow::{Emitter, Pipeline};
use stillroom::model::{Body, Event, Id, Needs, Origin, Period, Session, Usage};
use stillroom::read::{Scan, Sink, Source, Tally};
use stillroom::redact::Redacted;

#[derive(clap::Args)]
pub struct Arguments {
    /// Leave out the file contents of edits
    #[arg(long)]
    no_edits: bool,
    /// Accepted for symmetry; the output is always JSON Lines
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let history = scope::open(arguments.scope.selection_or_piped(&[])?)?;
    let (scan, found, period) = (history.scan.clone(), history.found.clone(), history.period);
    let (tally_sender, tally) = std::sync::mpsc::channel();
    let lines = Pipeline::source("read", move |out| {
        let (needs, mut total) = (Needs { edits: !arguments.no_edits, ..Needs::EVERYTHING }, Tally::default());
        let mut seen = Seen::default();
        for source in &found.sources {
            let mut stream = Stream {
                scan: &scan,
                source,
                period,
                out,
                seen: &mut seen,
                announced: None,
                held: Vec::new(),
                result: Ok(()),
            };
            total.add(scan.stream(source, needs, &mut stream));
            stream.result?;
        }
        Ok(tally_sender.send(total)?)
    });
    let (mut stdout, mut is_empty) = (BufWriter::with_capacity(1 << 16, std::io::stdout().lock()), true);
    let stages = lines.for_each(|line: Line| {
        is_empty = false;
        serde_json::to_writer(&mut stdout, &line).map_err(std::io::Error::from)?;
        Ok(stdout.write_all(b"\n")?)
    })?;
    stdout.flush()?;
    history.log().stages = stages;
    history.log().tally = tally.recv()?;
    arguments.scope.reading.report(&history);
    if is_empty { scope::explain_nothing(&history) } else { Ok(()) }
}

#[derive(Default)]
struct Seen {
    events: HashSet<Id>,
    /// The output count of each response so far. A later copy is printed only if it knows more.
    outputs: HashMap<Id, u64>,
    sessions: HashSet<Id>,
    parents: HashMap<Id, Option<Id>>,
}

struct Stream<'a> {
    scan: &'a Scan,
    source: &'a Source,
    period: Period,
    out: &'a mut Emitter<Line>,
    seen: &'a mut Seen,
    /// The id under which the session's lines are being printed.
    announced: Option<String>,
    /// A response's usage and what followed it, held until its last report has been merged in.
    held: Vec<Event>,
    result: Result<()>,
}

impl Stream<'_> {
    fn is_wanted(&self, session: &Session) -> bool {
        let is_mirrored = session.origin == Origin::Mirror && self.seen.sessions.contains(&Id::of(&session.id));
        !is_mirrored && self.scan.project_of(self.source, session).is_some()
    }

    fn print(&mut self, line: Line) {
        if self.result.is_ok() {
            self.result = self.out.emit(line);
        }
    }

    fn release(&mut self, session: &Session) {
        let own = Id::of(&session.id);
        let parent = *self.seen.parents.entry(own).or_insert(session.parent.as_ref().map(Id::of));
        let ancestors: Vec<Id> =
            std::iter::successors(parent, |id| *self.seen.parents.get(id)?).take(64).filter(|&id| id != own).collect();
        for event in std::mem::take(&mut self.held) {
            let mut aliases = ancestors.iter().map(|&ancestor| event.id.within(own).within(ancestor));
            if aliases.any(|id| self.seen.events.contains(&id) || self.seen.outputs.contains_key(&id)) {
                continue;
            }
            let is_news = match &event.body {
                Body::Usage(Usage { output, .. }) => {
                    let known = self.seen.outputs.get(&event.id).copied();
                    self.seen.outputs.insert(event.id, known.unwrap_or(0).max(*output));
                    known < Some(*output)
                }
                _ => self.seen.events.insert(event.id),
            };
            if is_news && self.period.holds(event.time.or(session.started)) {
                let id = self.announced.clone().filter(|id| *id == session.id).unwrap_or_else(|| {
                    let about = self.scan.redactor.session(session.clone());
                    self.print(Line::session(about.id.clone(), about.clone()));
                    self.announced.insert(about.id).clone()
                });
                self.print(Line::Event { session: id, event });
            }
        }
    }
}

impl Sink for Stream<'_> {
    fn event(&mut self, session: &Session, event: Redacted<Event>) {
        if self.announced.is_none() && !self.is_wanted(session) {
            return;
        }
        let event = event.into_inner();
        if matches!(event.body, Body::Prompt { .. }) && self.announced.as_ref().is_some_and(|id| *id != session.id) {
            // What is held was copied from the session that this one continues.
            self.release(&Session { id: self.announced.clone().unwrap_or_default(), parent: None, ..session.clone() });
        }
        if let Body::Usage(report) = &event.body {
            match self.held.first_mut() {
                Some(Event { id, body: Body::Usage(usage), .. }) if *id == event.id => return usage.absorb(report),
                _ => self.release(session),
            }
        } else if self.held.len() >= 256 {
            self.release(session);
        }
        self.held.push(event);
        if !matches!(self.held[0].body, Body::Usage(_)) {
            self.release(session);
        }
    }

    fn end(&mut self, session: Session) {
        self.release(&session);
        if let Some(id) = self.announced.take() {
            self.seen.sessions.extend((session.origin != Origin::Mirror).then(|| Id::of(&session.id)));
            self.print(Line::session(id, session));
        }
    }

    fn wants(&mut self, session: &Session) -> bool {
        self.result.is_ok() && (self.announced.is_some() || session.cwd.is_none() || self.is_wanted(session))
    }
}
