//! Walking the commands and edits of many turns.

use super::format::{Command, Turn};

pub fn commands(turns: &[Turn]) -> impl DoubleEndedIterator<Item = (usize, &Command)> {
    turns.iter().enumerate().flat_map(|(index, turn)| turn.commands.iter().map(move |command| (index, command)))
}

/// The project files changed in a range of steps, each once.
pub fn changed(turns: &[Turn], after: u32, before: u32) -> Vec<String> {
    let edits = turns
        .iter()
        .flat_map(|turn| &turn.edits)
        .filter(|edit| edit.in_project && edit.step > after && edit.step < before);
    distinct(edits.map(|edit| edit.path.clone()))
}

pub fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    items.filter(|item| seen.insert(item.clone())).collect()
}
