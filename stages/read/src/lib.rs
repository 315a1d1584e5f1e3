//! From files on disk to redacted events: discovery, splitting across cores, and the cache.
//!
//! A format is a [`Reader`]. What a command keeps of each session is an [`Extractor`]. A [`Scan`] runs one over the other.

mod cache;
mod discover;
mod environment;
pub mod git;
mod input;
mod json;
mod long_line;
mod map;
mod out;
mod parse;
mod project;
mod reader;
mod records;
mod scan;
pub mod skim;
pub mod store;

pub use cache::Cache;
pub use discover::{Found, Source};
pub use environment::Environment;
pub use input::{Head, Input};
pub use json::Json;
pub use out::{Out, Sink};
pub use parse::Parser;
pub use project::{Project, Projects};
pub use reader::{Reader, Readers};
pub use records::{Notes, Records, Triage};
pub use scan::{Extractor, Scan, Tally};
