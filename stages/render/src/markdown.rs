//! Putting people's text into Markdown so that it stays text.

use stillroom_model::text::one_line;

/// One line that cannot open a block, a tag, a link or a comment, mention anyone, or import a file.
pub fn inline(text: &str, limit: usize) -> String {
    let line = one_line(text, limit);
    let is_balanced = line.matches('`').count().is_multiple_of(2) && !line.contains("``") && !line.contains("\\`");
    let line = if is_balanced { line } else { line.replace('`', "'") };
    let mut safe = String::new();
    for (index, part) in line.split('`').enumerate() {
        if index % 2 == 1 && !has_markup(part) {
            safe.extend(["`", part, "`"]);
            continue;
        }
        let escaped = part.replace('<', "&lt;").replace("](", "]\\(").replace("]:", "]\\:").replace("][", "]\\[");
        for word in escaped.split_inclusive(' ') {
            let opens = |&at: &usize| !word[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
            match word.match_indices('@').map(|found| found.0).find(opens) {
                Some(at) => {
                    let end =
                        word.trim_end_matches([' ', '.', ',', ';', ':', '!', '?', ')', '"', '。']).len().max(at + 1);
                    // Two code spans that touch would run into one another.
                    let gap = |touches: bool| if touches { " " } else { "" };
                    let before = word[..at].replace('\\', "");
                    safe.extend([
                        &*before,
                        gap(before.is_empty() && safe.ends_with('`')),
                        "`",
                        &word[at..end],
                        "`",
                        &word[end..],
                        gap(end == word.len() && !line.ends_with(word)),
                    ]);
                }
                None => safe += word,
            }
        }
    }
    let opens_block = safe.starts_with(['#', '>', '|'])
        || ["- ", "+ ", "* ", "---", "===", "~~~", "***", "___"].iter().any(|start| safe.starts_with(start));
    if opens_block { format!("\\{safe}") } else { safe }
}

/// Programs that look for our markers or sections do not know about code spans.
fn has_markup(code: &str) -> bool {
    ["<!--", "session_full>", "context_updates>"].iter().any(|mark| code.contains(mark))
}

/// A code span on one line.
pub fn code(text: &str, limit: usize) -> String {
    let line = one_line(text, limit).replace('`', "'");
    format!("`{}`", if has_markup(&line) { line.replace('<', "&lt;") } else { line })
}

/// The text of a table's cell.
pub fn cell(text: &str, limit: usize) -> String {
    inline(text, limit).trim_start_matches('\\').replace('|', "\\|")
}

#[test]
fn nothing_in_a_line_is_live() {
    assert_eq!(inline("Read @docs/a.md, not `@b`.", 99), "Read `@docs/a.md`, not `@b`.");
    assert_eq!(inline("# x\n<!-- distill:end --> ![a](b) `", 99), "\\# x &lt;!-- distill:end --> ![a]\\(b) '");
    assert_eq!(inline("mail me@example.org about `Vec<T>`", 99), "mail me@example.org about `Vec<T>`");
}
