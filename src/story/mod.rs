//! Stories on this machine: the repository behind one, its page, its exports and the library.

pub mod export;
pub mod library;
mod page;
mod repository;

pub use page::page;
pub use stillroom_extract::story::*;

use crate::History;
use stillroom_extract::audit::Prices;
use stillroom_extract::transcript::{Recorder, Transcript};
use stillroom_model::Needs;

/// Keeps what a story needs of a transcript.
pub const RECORDER: Recorder = Recorder { needs: Needs::EVERYTHING, longest: 6000 };

/// Tells one session, or the parts of one that `/clear` split. `use_git` recovers changes made through the shell.
pub fn of(history: &History, parts: &[Transcript], use_git: bool) -> Story {
    let redactor = &history.scan.redactor;
    let folder = parts[0].session.cwd.as_deref().and_then(|folder| repository::Folder::at(folder, redactor, use_git));
    let story =
        tell(parts, &Prices(history.settings.prices.clone()), folder.as_ref().map(|folder| folder as &dyn Repository));
    Story { redacted: !redactor.is_off(), ..story }
}
