//! Everything that is written for people: instruction files, Markdown and self-contained pages.

pub mod instructions;
pub mod markdown;
mod templates;

pub use templates::Templates;
