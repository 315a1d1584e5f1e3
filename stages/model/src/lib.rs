//! What the stages say to one another: events and sessions, then statements and facts. No I/O.

mod edit;
mod event;
mod fact;
mod id;
mod merge;
mod needs;
mod session;
pub mod text;
mod time;
pub mod words;

pub use edit::{Edit, EditKind, Hunk, Replacement};
pub use event::{Action, Body, Call, Context, ContextKind, Event, Outcome, Status, Todo, Usage, Via};
pub use fact::{Census, Draft, Evidence, Fact, Group, Line, Pattern, Section, Speaker, Statement, Subject, Wording};
pub use id::Id;
pub use merge::{Copies, Extracted, Period};
pub use needs::Needs;
pub use session::{Origin, Session};
pub use time::Time;
