//! Everything that is written for people: instruction files, Markdown and self-contained pages.

pub mod instructions;
pub mod markdown;
pub mod page;
pub mod tale;
mod templates;

pub use page::Page;
pub use templates::Templates;
