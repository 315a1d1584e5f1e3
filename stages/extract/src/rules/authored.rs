//! Which lines of a prompt the person wrote, as opposed to pasted.

use stillroom_model::words::Words;

/// How many lines before and after a paste may be the person's remarks on it.
const REMARK_LINES: usize = 3;

/// The lines worth reading, each with whether it sits in a document that someone else may have written.
pub fn lines(prompt: &str) -> Vec<(&str, bool)> {
    let lines = outside_fences(prompt);
    let pasted: Vec<bool> =
        lines.iter().map(|line| !line.is_empty() && is_pasted(list_item(line).unwrap_or(line))).collect();
    let count = |test: &dyn Fn(&str) -> bool| lines.iter().filter(|line| test(line)).count();
    let structure = count(&|line| line.starts_with("##") || line.starts_with("# ") || line.contains("**"));
    let (loose, pasted_count) =
        (count(&|line| !line.is_empty() && list_item(line).is_none()), pasted.iter().filter(|&&pasted| pasted).count());
    let is_document = prompt.len() > 600 && structure >= 3
        || lines.iter().map(|line| line.len()).sum::<usize>() > 4000 && pasted_count * 5 < loose;
    let is_output = !is_document
        && (pasted_count >= 2 && pasted_count * 6 >= loose
            || loose >= 16
            || !prompt.is_ascii() && prompt.contains(['⏺', '⎿', '●']));

    let is_own = |index: &usize| !lines[*index].is_empty() && !pasted[*index] && !lines[*index].starts_with('#');
    let is_remark = |index: &usize| is_own(index) && is_prose(lines[*index]);
    let opening = (0..lines.len())
        .take(REMARK_LINES)
        .take_while(
            |index| if is_output { is_remark(index) } else { is_own(index) && list_item(lines[*index]).is_none() },
        )
        .count();
    let closing = (0..lines.len()).rev().take(if is_output { REMARK_LINES } else { 0 }).take_while(is_remark).count();
    let keep = |index: usize| {
        let line = lines[index];
        let is_between = index >= opening && index < lines.len() - closing;
        // Between two pastes, only a line that speaks to the agent is the person's.
        let is_kept = if is_output {
            !is_between || is_own(&index) && is_addressed(line) && is_prose(line)
        } else {
            is_own(&index) || line.starts_with('#') && !is_document
        };
        let reads_generated = line.starts_with("**") || line.contains('—') && line.len() > 120;
        is_kept.then_some((line, is_document && index >= opening || reads_generated))
    };
    (0..lines.len()).filter_map(keep).collect()
}

/// A prompt without what was pasted into it, which a note stands in for.
pub fn typed_text(prompt: &str) -> String {
    let kept: Vec<&str> = lines(prompt).into_iter().map(|line| line.0).collect();
    let left_out = prompt.lines().filter(|line| !line.trim().is_empty()).count().saturating_sub(kept.len());
    match left_out {
        0 => kept.join("\n"),
        // One short line is the request itself, whatever it looks like.
        1 if kept.is_empty() && prompt.len() < 400 => prompt.into(),
        _ => format!("{} [{} left out]", kept.join("\n"), stillroom_model::text::plural(left_out, "pasted line")),
    }
}

pub fn list_item(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] =
        if numbered.len() < line.len() { &[". ", ") ", "、"] } else { &["- ", "* ", "• ", "+ ", "・"] };
    marks.iter().find_map(|mark| numbered.strip_prefix(mark)).map(|item| item.trim_start_matches("[ ] ").trim())
}

fn outside_fences(prompt: &str) -> Vec<&str> {
    let (mut lines, mut fenced) = (Vec::new(), false);
    for line in prompt.lines().map(str::trim) {
        let (before, fences) = line
            .contains('`')
            .then(|| line.find("```"))
            .flatten()
            .map_or((line, 0), |at| (&line[..at], line.matches("```").count()));
        if !fenced {
            lines.push(before.trim_end());
        }
        fenced ^= fences % 2 == 1;
    }
    lines
}

/// Whether a line has the small words that sentences have and output lacks.
fn is_prose(line: &str) -> bool {
    let words = Words::of(line);
    let mut small =
        (0..words.len()).filter(|&index| words.is_filler(index) || words.is_unspaced(index) || words.negates(index));
    small.nth((words.len() / 5).saturating_sub(1)).is_some()
}

fn is_addressed(line: &str) -> bool {
    line.starts_with(char::is_lowercase)
        && Words::of(line).iter().take(4).any(|word| matches!(word, "i" | "we" | "you" | "lets" | "please" | "dont"))
}

/// Whether a line is code, a log, a table or a quotation.
fn is_pasted(line: &str) -> bool {
    const STARTS: [&str; 16] =
        [">", "|", "$ ", "//", "/*", "{", "}", "<", "Traceback", "File \"", "+", "@@", "npm ERR", "PS ", "---", "==="];
    const LEVELS: [&str; 9] = ["error", "warn", "warning", "info", "debug", "fail", "fatal", "panic", "exception"];
    let (mut letters, mut symbols, mut in_code) = (0, 0, false);
    for byte in line.trim_end_matches(':').bytes() {
        match byte {
            b'`' => in_code = !in_code,
            b'\t' => return true,
            b' ' => {}
            b'{' | b'}' | b'[' | b']' | b'=' | b';' | b'<' | b'>' | b'|' | b'\\' | b'$' | b'0'..=b'9' | b':'
                if !in_code =>
            {
                symbols += 1
            }
            _ => letters += 1,
        }
    }
    let first = line.split(' ').next().unwrap_or(line);
    let label = first.strip_suffix(':').or(first.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')));
    let is_logged = label.is_some_and(|label| {
        label.contains(['.', '"', '/', ':']) || LEVELS.iter().any(|level| label.to_ascii_lowercase().ends_with(level))
    });
    let is_progress =
        line.ends_with("...") && first.ends_with("ing") && first.starts_with(char::is_uppercase) && line.len() < 60;
    let is_drawing = line.starts_with(|c| matches!(c, '\u{2190}'..='\u{28ff}' | '\u{1f300}'..='\u{1faff}'));
    let is_name = |word: &&[u8]| {
        let inside = word.split_last().map_or(&[][..], |(_, inside)| inside);
        inside.iter().any(|byte| matches!(byte, b'/' | b'\\' | b'.' | b'_' | b'('))
            && word.is_ascii()
            && !matches!(word[0], b'`' | b'@')
            && !word.ends_with(b"...")
    };
    let is_names = || {
        line.as_bytes().split(|&byte| byte == b' ').filter(is_name).map(<[u8]>::len).sum::<usize>() * 2 > line.len()
            && !(line.len() < 160 && is_prose(line))
    };
    // A sentence may name a version or two.
    let is_symbolic = symbols * 6 > letters && !(symbols <= 6 && symbols * 2 <= letters && is_prose(line));
    let is_code = line.ends_with([';', '{']) && line.contains(['(', '='])
        || line.starts_with("from ") && line.contains(" import ");
    is_symbolic
        || is_logged
        || is_progress
        || is_drawing
        || is_code
        || line.as_bytes().windows(4).any(|bytes| bytes == b"    ")
        || STARTS.iter().any(|start| line.starts_with(start))
        || is_names()
}
