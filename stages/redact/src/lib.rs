//! Finds secrets in text and replaces each with `[REDACTED:kind]`.
//!
//! ```
//! let redactor = stillroom_redact::Redactor::default();
//! assert_eq!(redactor.text("PGPASSWORD=tr0ub4dor psql"), "PGPASSWORD=[REDACTED:password] psql");
//! assert_eq!(redactor.text("token = next_token()"), "token = next_token()");
//! ```

mod assignment;
mod event;
mod openings;
mod personal;
mod private_key;
mod rules;

pub use event::Redacted;
pub use personal::home_hider;

use anyhow::{Context, Result};
use regex::Regex;
use std::borrow::Cow;
use std::ops::Range;

/// What every replacement starts with.
pub const MARK: &str = "[REDACTED:";

type Found = (Range<usize>, &'static str);

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    off: bool,
    emails: bool,
    custom: Vec<Regex>,
}

impl Redactor {
    /// The built-in rules and the user's own. A pattern's first group, or else its whole match, is the secret.
    pub fn with_patterns(patterns: &[String]) -> Result<Self> {
        let compile =
            |pattern: &String| Regex::new(pattern).with_context(|| format!("bad redaction pattern `{pattern}`"));
        Ok(Self { custom: patterns.iter().map(compile).collect::<Result<_>>()?, ..Self::default() })
    }

    /// Leaves all text as it is.
    pub fn off() -> Self {
        Self { off: true, ..Self::default() }
    }

    pub fn is_off(&self) -> bool {
        self.off
    }

    /// Also removes e-mail addresses.
    pub fn for_sharing(self) -> Self {
        Self { emails: true, ..self }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, false)
    }

    fn replace<'a>(&self, text: &'a str, keep_lines: bool) -> Cow<'a, str> {
        let mut found = self.find(text);
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|(range, _)| range.start);
        let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
        for (range, kind) in found {
            if range.start >= done {
                clean.extend([&text[done..range.start], MARK, kind, "]"]);
                done = range.start;
            }
            if keep_lines && range.end > done {
                clean.extend(text[done..range.end].matches('\n'));
            }
            done = done.max(range.end);
        }
        (clean + &text[done..]).into()
    }

    fn find(&self, text: &str) -> Vec<Found> {
        let mut found = Vec::new();
        if self.off || text.is_empty() {
            return found;
        }
        rules::find(text, &mut found);
        if self.emails {
            found.extend(personal::emails(text).map(|range| (range, "email")));
        }
        for groups in self.custom.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            let secret = groups.get(1).or(groups.get(0)).filter(|secret| !secret.is_empty());
            found.extend(secret.map(|secret| (secret.range(), "custom")));
        }
        found
    }
}
