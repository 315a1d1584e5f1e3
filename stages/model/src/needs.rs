use crate::{Action, Body};

/// The events that a command will use, so that a reader can leave other lines unparsed.
///
/// Prompts, slash commands and interruptions always come. A reader may emit more than was asked for: [`Needs::trim`] drops it.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// Shell commands and the paths of edits, with the results that the extractor awaits.
    pub commands: bool,
    /// Usage and compactions, and the sizes of results and injected text.
    pub usage: bool,
    /// Everything, with its text.
    pub text: bool,
    /// The file contents of edits.
    pub edits: bool,
}

impl Needs {
    pub const PROMPTS: Self = Self { commands: false, usage: false, text: false, edits: false };
    pub const USAGE: Self = Self { usage: true, ..Self::PROMPTS };
    pub const TEXT: Self = Self { commands: true, text: true, ..Self::USAGE };
    pub const EVERYTHING: Self = Self { edits: true, ..Self::TEXT };

    pub fn calls(&self) -> bool {
        self.usage || self.commands
    }

    /// `text` where it is needed, and otherwise nothing.
    pub fn keep(&self, text: &str) -> String {
        if self.text { text.into() } else { String::new() }
    }

    /// Drops the parts of `body` that were not asked for, and says whether the rest was.
    pub fn trim(&self, body: &mut Body) -> bool {
        let edits = match body {
            Body::Call(crate::Call { action: Action::Edit { edits }, .. }) => &mut edits[..],
            Body::Result(outcome) => &mut outcome.edits,
            _ => &mut [],
        };
        for edit in edits.iter_mut().filter(|_| !self.edits) {
            *edit = crate::Edit::of(&edit.path, edit.kind);
        }
        match body {
            _ if self.text => true,
            Body::Prompt { .. } | Body::Interrupt | Body::Slash { .. } => true,
            Body::Call(call) => match call.action {
                Action::Shell { .. } | Action::Edit { .. } => self.commands,
                _ => self.usage,
            },
            Body::Result(outcome) => {
                if !self.commands {
                    outcome.output = String::new();
                }
                self.calls()
            }
            Body::Context(context) => {
                context.text = String::new();
                self.usage
            }
            Body::Usage(_) | Body::Compaction { .. } => self.usage,
            Body::Reply { .. } | Body::PullRequest { .. } => false,
        }
    }
}
