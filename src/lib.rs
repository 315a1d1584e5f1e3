//! Stillroom as a library: the pipeline behind `distill`, open to your own readers and stages.
//!
//! ```
//! use stillroom::{History, Selection, read::Environment, rules::Distiller};
//!
//! let home = tempfile::tempdir()?;
//! let chat = home.path().join("chat.md");
//! std::fs::write(&chat, "User: always use pnpm, not npm\nAssistant: Will do.\n")?;
//!
//! let environment = Environment { home: home.path().into(), ..Environment::default() };
//! let history = History::open(Selection { paths: vec![chat], ..Selection::default() }, environment)?;
//! let facts = Distiller::new(&history)?.facts()?;
//! assert_eq!(facts[0].text, "Use pnpm, not npm.");
//! # anyhow::Ok(())
//! ```

pub mod archive;
pub mod audit;
pub mod audit_history;
mod folders;
mod history;
pub mod instruction_file;
pub mod one_session;
pub mod partials;
pub mod rules;
pub mod settings;
pub mod story;
pub mod tale;

pub use folders::Folder;
pub use history::{History, Selection};
pub use {stillroom_agents as agents, stillroom_extract as extract, stillroom_flow as flow, stillroom_model as model};
pub use {stillroom_read as read, stillroom_redact as redact, stillroom_render as render};
