//! The two patch formats that agents record.

use stillroom_model::{Edit, EditKind, Hunk};

/// The edits in a `*** Begin Patch` envelope, whose hunks have no line numbers.
pub fn envelope(text: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let body = text.split_once("*** Begin Patch").map_or(text, |(_, body)| body);
    for line in body.lines().take_while(|line| !line.starts_with("*** End Patch")) {
        match (
            line.strip_prefix("*** ").map(|header| header.split_once(": ").unwrap_or((header, ""))),
            edits.last_mut(),
        ) {
            (Some(("Add File", path)), _) => {
                edits.push(Edit { after: Some(String::new()), ..Edit::of(path.trim(), EditKind::Create) })
            }
            (Some(("Update File", path)), _) => edits.push(Edit::of(path.trim(), EditKind::Update)),
            (Some(("Delete File", path)), _) => edits.push(Edit::of(path.trim(), EditKind::Delete)),
            (Some(("Move to", path)), Some(edit)) => edit.moved_to = Some(path.trim().into()),
            (None, Some(Edit { after: Some(content), .. })) => {
                content.extend([line.strip_prefix('+').unwrap_or(line), "\n"])
            }
            (None, Some(edit)) => add_line(&mut edit.hunks, line),
            _ => {}
        }
    }
    edits.iter_mut().for_each(|edit| edit.hunks.retain(|hunk| !hunk.lines.is_empty()));
    edits
}

/// The hunks of one file's unified diff.
pub fn unified(diff: &str) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let has_ranges = diff.lines().any(|line| line.starts_with("@@"));
    diff.lines().skip_while(|line| has_ranges && !line.starts_with("@@")).for_each(|line| add_line(&mut hunks, line));
    hunks.retain(|hunk| !hunk.lines.is_empty());
    hunks
}

fn add_line(hunks: &mut Vec<Hunk>, line: &str) {
    let start = |sign: char| {
        line.split(' ').take(3).find_map(|range| range.strip_prefix(sign)?.split(',').next()?.parse().ok())
    };
    if line.starts_with("@@") {
        return hunks.push(Hunk { old_start: start('-'), new_start: start('+'), lines: String::new() });
    }
    if hunks.is_empty() {
        hunks.push(Hunk::default());
    }
    if let Some(hunk) = hunks.last_mut().filter(|_| !line.starts_with('\\')) {
        hunk.lines.extend([if line.starts_with([' ', '+', '-']) { "" } else { " " }, line, "\n"]);
    }
}
