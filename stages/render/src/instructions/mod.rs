//! The one marked block that `distill` keeps in CLAUDE.md and its kin. `docs/formats.md` describes it.

mod block;
mod memory;
mod plan;

pub use block::{BEGIN, Document, END};
pub use plan::{Decision, Plan};

use crate::Templates;
use anyhow::Result;
use serde_json::json;
use stillroom_model::{Line, Section};

/// The lines under their sections' headings, as a new block holds them.
pub fn render(templates: &Templates, lines: &[Line]) -> Result<String> {
    let section = |section: Section| {
        let lines: Vec<String> = lines.iter().filter(|line| line.section == section).map(Line::bullet).collect();
        (!lines.is_empty()).then(|| json!({ "title": section.title(), "lines": lines }))
    };
    templates.render(
        "instructions",
        &json!({ "sections": Section::ALL.into_iter().filter_map(section).collect::<Vec<_>>() }),
    )
}
