//! A story's net changes as a patch for `git apply`.

use super::format::{ChangeKind, File};
use std::fmt::Write;

/// The patch, and for each file that it has to leave out, the reason.
pub fn patch<'a>(files: impl Iterator<Item = &'a File>) -> (String, Vec<String>) {
    let (mut patch, mut left_out) = (String::new(), Vec::new());
    for file in files {
        let is_unplaced = file.hunks.iter().any(|hunk| hunk.old_start.is_none())
            || file.hunks.is_empty() && file.kind == ChangeKind::Modified;
        if let Some(reason) =
            file.inexact.as_deref().or(is_unplaced.then_some("the transcript holds only pieces of it"))
        {
            left_out.push(format!("{}: {reason}", file.path));
            continue;
        }
        let (old_path, new_path) =
            (file.old_path.as_ref().unwrap_or(&file.path).trim_start_matches('/'), file.path.trim_start_matches('/'));
        let (old, new) = (quoted(&format!("a/{old_path}")), quoted(&format!("b/{new_path}")));
        let (header, from, to) = match file.kind {
            ChangeKind::Added => ("new file mode 100644\n".into(), "/dev/null", &*new),
            ChangeKind::Deleted => ("deleted file mode 100644\n".into(), &*old, "/dev/null"),
            ChangeKind::Renamed => {
                (format!("rename from {}\nrename to {}\n", quoted(old_path), quoted(new_path)), &*old, &*new)
            }
            ChangeKind::Modified => (String::new(), &*old, &*new),
        };
        _ = write!(patch, "diff --git {old} {new}\n{header}");
        if !file.hunks.is_empty() {
            _ = write!(patch, "--- {from}\n+++ {to}\n");
        }
        for hunk in &file.hunks {
            let range = |start: Option<u32>, sign| {
                let length = hunk.lines.split('\n').filter(|line| line.starts_with([' ', sign])).count();
                format!("{sign}{},{length}", start.unwrap_or(1).saturating_sub(u32::from(length == 0)))
            };
            _ = write!(patch, "@@ {} {} @@\n{}", range(hunk.old_start, '-'), range(hunk.new_start, '+'), hunk.lines);
        }
    }
    (patch, left_out)
}

/// A path as git writes it: in quotes, with escapes, if it holds anything unusual.
fn quoted(path: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        _ => c.into(),
    };
    let escaped: String = path.chars().map(escape).collect();
    if escaped == path && !path.contains(' ') { escaped } else { format!("\"{escaped}\"") }
}
