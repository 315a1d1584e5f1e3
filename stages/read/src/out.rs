use foldhash::{HashMap, HashSet};
use stillroom_model::{Body, Event, Id, Needs, Session};
use stillroom_redact::{Redacted, Redactor};

/// Where a file's events go once they are redacted.
pub trait Sink {
    fn event(&mut self, session: &Session, event: Redacted<Event>);

    /// The session is complete, and its description final.
    fn end(&mut self, session: Session);

    /// Whether the result of the call just seen is wanted, where the needs do not ask for all results.
    fn awaits(&self, _call: Id) -> bool {
        false
    }

    /// Whether to read on in a file that holds this one session.
    fn wants(&mut self, _session: &Session) -> bool {
        true
    }
}

/// What a reader writes to. It trims events to what is needed, gives them ids and redacts them.
pub struct Out<'a> {
    /// The session being read. The reader fills it in as it learns.
    pub session: Session,
    pub needs: Needs,
    /// The file holds sessions of many projects, so one stranger is no reason to stop.
    pub is_shared_file: bool,
    pub(crate) damaged_lines: u64,
    pub(crate) first_damaged: u64,
    pub(crate) abandoned: bool,
    blank: Session,
    awaited: HashSet<Id>,
    repeats: HashMap<Id, u64>,
    redactor: &'a Redactor,
    sink: &'a mut dyn Sink,
}

impl<'a> Out<'a> {
    pub(crate) fn new(session: Session, needs: Needs, redactor: &'a Redactor, sink: &'a mut dyn Sink) -> Self {
        let (blank, awaited, repeats) = (session.clone(), HashSet::default(), HashMap::default());
        let (damaged_lines, first_damaged) = (0, 0);
        Self {
            session,
            needs,
            is_shared_file: false,
            damaged_lines,
            first_damaged,
            abandoned: false,
            blank,
            awaited,
            repeats,
            redactor,
            sink,
        }
    }

    pub fn emit(&mut self, mut event: Event) {
        // A glance at a result does not see its time, and must give what a full parse gives.
        self.session.saw(event.time.filter(|_| self.needs.text || !matches!(event.body, Body::Result(_))));
        match &event.body {
            Body::Result(outcome) if !self.awaited.remove(&outcome.call) && !self.needs.usage => return,
            Body::Reply { text, .. } if text.trim().is_empty() => return,
            Body::Usage(usage) if usage.whole_input() + usage.output == 0 && usage.window.is_none() => return,
            _ => {}
        }
        if self.needs.trim(&mut event.body) {
            if event.id.is_unset() {
                event.id = self.derive_id(&event.body);
            }
            let call = if let Body::Call(call) = &event.body { Some(call.call) } else { None };
            self.sink.event(&self.session, self.redactor.event(event));
            if let Some(call) = call.filter(|&call| self.sink.awaits(call)) {
                self.await_result(call);
            }
        }
    }

    /// An id from the event's content and how often that has occurred, the same in any copy of the file.
    fn derive_id(&mut self, body: &Body) -> Id {
        let content = match body {
            Body::Prompt { text, .. } => Id::of("prompt").and(text),
            Body::Reply { size, .. } => Id::of("reply").and_number(u64::from(*size)),
            Body::Call(call) => return call.call.and("call").within(Id::of(&self.session.id)),
            Body::Result(outcome) => {
                return outcome
                    .call
                    .and_number(u64::from(outcome.size))
                    .and([outcome.status as u8])
                    .within(Id::of(&self.session.id));
            }
            Body::Usage(usage) => Id::of("usage").and_number(usage.context).and_number(usage.output),
            Body::Context(context) => Id::of(&context.name).and_number(u64::from(context.size)),
            Body::Compaction { .. } => Id::of("compaction"),
            Body::Interrupt => Id::of("interrupt"),
            Body::Slash { name: text } | Body::PullRequest { url: text } => Id::of(text),
        };
        let repeat = self.repeats.entry(content).and_modify(|count| *count += 1).or_default();
        content.and_number(*repeat).within(Id::of(&self.session.id))
    }

    /// Whether the result of this call is wanted.
    pub fn awaits(&self, call: Id) -> bool {
        self.needs.usage || self.awaited.contains(&call)
    }

    pub fn await_result(&mut self, call: Id) {
        if !self.needs.usage {
            self.awaited.insert(call);
        }
    }

    /// Reports a line, counted from 1, that could not be read.
    pub fn damaged(&mut self, line: u64) {
        self.damaged_lines += 1;
        if self.damaged_lines == 1 {
            self.first_damaged = line;
        }
    }

    /// Ends the session, for files that hold several. The last one is ended for the reader.
    pub fn next_session(&mut self) {
        self.repeats.clear();
        let session = std::mem::replace(&mut self.session, self.blank.clone());
        self.sink.end(self.redactor.session(session));
    }

    /// False once the rest of the file is of no use.
    pub fn is_wanted(&mut self) -> bool {
        self.abandoned = self.abandoned || !self.is_shared_file && !self.sink.wants(&self.session);
        !self.abandoned
    }
}
