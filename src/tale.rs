//! Tales for sharing: read, redact, compose and report, as plain calls. `examples/tale.rs` runs them.

pub use stillroom_extract::tale::*;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use stillroom_extract::story::Story;
use stillroom_model::text::one_line;
use stillroom_redact::{MARK, home_hider};

const SAMPLES: usize = 3;
const AROUND: usize = 30;

/// What was taken out of a tale.
#[derive(Default, Serialize)]
pub struct RedactionReport {
    pub counts: BTreeMap<String, usize>,
    /// A few of the places, as they now read.
    pub samples: Vec<String>,
}

/// Composes a tale from a story that was read for sharing. `home` is the folder to write as `~`.
pub fn compose(story: &Story, home: Option<&str>) -> Result<Tale> {
    let mut story = serde_json::to_value(story)?;
    // Before composing, so that no title or anchor is made from a path.
    if story["redacted"] == true {
        let hide = home_hider(home);
        each_text(&mut story, &mut |text| *text = hide(text));
    }
    Tale::compose(&serde_json::from_value(story)?).sealed()
}

pub fn report(tale: &Tale) -> Result<RedactionReport> {
    let mut report = RedactionReport::default();
    each_text(&mut serde_json::json!([tale.beats, tale.provenance]), &mut |text| {
        for (at, _) in text.match_indices(MARK) {
            let Some((kind, _)) = text[at + MARK.len()..].split_once(']').filter(|(kind, _)| kind.len() < 24) else {
                continue;
            };
            let count = report.counts.entry(kind.into()).or_default();
            *count += 1;
            if *count == 1 && report.samples.len() < SAMPLES {
                let end = text.ceil_char_boundary(at + MARK.len() + kind.len() + 1 + AROUND);
                report.samples.push(one_line(&text[text.floor_char_boundary(at.saturating_sub(AROUND))..end], 160));
            }
        }
    });
    Ok(report)
}

/// Visits every string in a JSON value.
pub fn each_text(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}
