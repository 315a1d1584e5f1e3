//! Finding what a person keeps saying, and what the agent keeps doing. `docs/rules.md` has the method.

mod authored;
mod catalogue;
pub mod classifier;
pub(crate) mod clauses;
mod judge;
mod notes;
mod own_words;
mod phrases;
mod rows;
mod statements;
mod wording;

pub use authored::{list_item, typed_text};
pub use catalogue::{Topic, TopicFile, data_fingerprint};
pub use notes::statements_in_notes;
pub use rows::{Rows, RuleFinder};
pub use statements::merge;
