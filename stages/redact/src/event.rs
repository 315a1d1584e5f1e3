use crate::Redactor;
use std::borrow::Cow;
use std::ops::Deref;
use stillroom_model::{Action, Body, Edit, Event, Session};

/// A value whose text has been through a [`Redactor`], which alone can make one.
#[derive(Clone, Debug)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl Redactor {
    pub fn event(&self, mut event: Event) -> Redacted<Event> {
        match &mut event.body {
            Body::Prompt { text, .. } | Body::Reply { text, .. } => _ = self.clean(text),
            Body::Slash { name: text } | Body::PullRequest { url: text } => _ = self.clean(text),
            Body::Call(call) => match &mut call.action {
                Action::Shell { command: text }
                | Action::Read { path: text, .. }
                | Action::Search { query: text }
                | Action::Fetch { url: text }
                | Action::Delegate { task: text }
                | Action::Skill { name: text }
                | Action::Plan { plan: text }
                | Action::Other { summary: text } => _ = self.clean(text),
                Action::Edit { edits } => edits.iter_mut().for_each(|edit| self.edit(edit)),
                Action::Todos { todos } => todos.iter_mut().for_each(|todo| _ = self.clean(&mut todo.text)),
            },
            Body::Result(outcome) => {
                self.clean(&mut outcome.output);
                outcome.edits.iter_mut().for_each(|edit| self.edit(edit));
            }
            Body::Context(context) => {
                let offers = context.offers.iter_mut().map(|offer| &mut offer.0);
                offers.chain([&mut context.name, &mut context.text]).for_each(|text| _ = self.clean(text));
            }
            Body::Usage(_) | Body::Compaction { .. } | Body::Interrupt => {}
        }
        Redacted(event)
    }

    pub fn session(&self, mut session: Session) -> Session {
        let Session { id, parent, path, cwd, title, branch, remote, .. } = &mut session;
        let optional = [parent, cwd, title, branch, remote].into_iter().flatten();
        optional.chain([id, path]).for_each(|text| _ = self.clean(text));
        session
    }

    pub fn edit(&self, edit: &mut Edit) {
        let mut hunks = std::mem::take(&mut edit.hunks);
        let mut changed = edit.contents().fold(false, |changed, text| self.clean(text) | changed);
        for hunk in &mut hunks {
            changed |= self.clean_hunk(&mut hunk.lines);
        }
        edit.hunks = hunks;
        for path in edit.moved_to.iter_mut().chain([&mut edit.path]) {
            changed |= self.clean(path);
        }
        edit.redacted |= changed;
    }

    /// Redacts in place, and says whether anything changed.
    fn clean(&self, text: &mut String) -> bool {
        let Cow::Owned(clean) = self.text(text) else { return false };
        *text = clean;
        true
    }

    /// The signs are set aside, so that a secret is seen whole and each line keeps its own.
    fn clean_hunk(&self, lines: &mut String) -> bool {
        let (signs, bare): (Vec<&str>, String) = lines
            .split_inclusive('\n')
            .map(|line| line.split_at(usize::from(line.starts_with([' ', '+', '-']))))
            .unzip();
        let Cow::Owned(clean) = self.replace(&bare, true) else { return false };
        *lines = signs.into_iter().zip(clean.split_inclusive('\n')).flat_map(|(sign, line)| [sign, line]).collect();
        true
    }
}
