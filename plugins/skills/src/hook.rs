//! The session-end hook in an agent's settings. Every other setting and hook stays.

use crate::{Agent, Place};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use stillroom_read::store::{self, Access};

const ARGUMENTS: &str = " hook session-end --out ";

impl Place {
    /// Sets the hook to run `program`, which is already quoted for a shell, or else removes it.
    pub fn set_hook(&self, program: Option<&str>) -> Result<Option<String>> {
        let untouched =
            || format!("{} is not settings that can be edited safely, and was left as it is", self.hooks.display());
        let text = store::read_text(&self.hooks)?.filter(|text| !text.trim().is_empty());
        let before: Value =
            text.map_or_else(|| Ok(json!({})), |text| serde_json::from_str(&text)).with_context(untouched)?;
        let (mut settings, is_cursor) = (before.clone(), self.agent == Agent::Cursor);
        let event = if is_cursor { "sessionEnd" } else { "SessionEnd" };
        let is_ours = |hook: &Value| hook["command"].as_str().is_some_and(|command| command.contains(ARGUMENTS));
        if program.is_none() && !before["hooks"][event].to_string().contains(ARGUMENTS) {
            return Ok(None);
        }
        let root = settings.as_object_mut().with_context(untouched)?;
        if is_cursor {
            root.entry("version").or_insert(json!(1));
        }
        let events = root.entry("hooks").or_insert(json!({})).as_object_mut().with_context(untouched)?;
        let entries = events.entry(event).or_insert(json!([])).as_array_mut().with_context(untouched)?;
        entries.retain_mut(|entry| {
            match entry.get_mut("hooks").and_then(Value::as_array_mut).filter(|group| group.iter().any(is_ours)) {
                Some(group) => {
                    group.retain(|hook| !is_ours(hook));
                    !group.is_empty()
                }
                None => !is_ours(entry),
            }
        });
        entries.extend(program.map(|program| {
            let command = format!(
                "{program}{ARGUMENTS}{}",
                if self.agent == Agent::ClaudeCode { "CLAUDE.md" } else { "AGENTS.md" }
            );
            if is_cursor {
                json!({ "command": command })
            } else {
                json!({ "hooks": [{ "type": "command", "command": command }] })
            }
        }));
        if entries.is_empty() {
            events.shift_remove(event);
        }
        if events.is_empty() {
            root.shift_remove("hooks");
        }
        if settings != before {
            store::replace(&self.hooks, format!("{settings:#}\n").as_bytes(), Access::Usual)?;
        }
        Ok(Some(format!(
            "{} the session-end hook in {}",
            if program.is_some() { "installed" } else { "removed" },
            self.hooks.display()
        )))
    }
}
