use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A change to one file, with as much as the transcript recorded about it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Edit {
    pub path: String,
    pub kind: EditKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
    /// The whole file beforehand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The whole file afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replacements: Vec<Replacement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<Hunk>,
    /// Redaction changed the text, so it no longer reproduces the file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    Create,
    #[default]
    Update,
    Delete,
    /// Written whole, with no record of whether the file existed.
    Write,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct Hunk {
    /// The first line in the old file, counted from 1, where recorded.
    pub old_start: Option<u32>,
    pub new_start: Option<u32>,
    /// Lines that each start with a space, `+` or `-`, and end in a line feed.
    pub lines: String,
}

impl Edit {
    pub fn of(path: &str, kind: EditKind) -> Self {
        Self { path: path.into(), kind, ..Self::default() }
    }

    /// Every piece of file content that the edit holds.
    pub fn contents(&mut self) -> impl Iterator<Item = &mut String> {
        let replaced = self.replacements.iter_mut().flat_map(|each| [&mut each.old, &mut each.new]);
        let patched = self.hunks.iter_mut().map(|hunk| &mut hunk.lines);
        self.before.iter_mut().chain(&mut self.after).chain(replaced).chain(patched)
    }
}
