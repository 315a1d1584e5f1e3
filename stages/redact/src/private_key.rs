//! PEM blocks, whole or with either end cut off.

use std::ops::Range;

/// Far beyond the largest key in use.
const LONGEST: usize = 32 << 10;

/// The block that the words `PRIVATE KEY` at `words` open or close.
pub(crate) fn block_around(text: &str, words: Range<usize>) -> Option<Range<usize>> {
    let tail = text[words.end..].strip_prefix(" BLOCK").unwrap_or(&text[words.end..]).strip_prefix("-----")?;
    let marker_end = text.len() - tail.len();
    let near = text.floor_char_boundary(words.start.saturating_sub(32));
    let marker_start = near + text[near..words.start].rfind("-----")?;
    if text[marker_start..].starts_with("-----BEGIN") {
        let tail = &tail[..tail.floor_char_boundary(LONGEST)];
        let closing = tail
            .find("-----")
            .filter(|&at| tail[at..].starts_with("-----END") && encoded_length(tail[..at].split(is_gap)) > 0);
        let length = match closing {
            Some(at) => tail[at + 5..].find("-----").map_or(at, |end| at + end + 10),
            None => encoded_run(tail.split_inclusive(['\n', '\\']))?,
        };
        return Some(marker_start..marker_end + length);
    }
    let head = &text[text.floor_char_boundary(marker_start.saturating_sub(LONGEST))..marker_start];
    Some(marker_start - encoded_run(head.split_inclusive(['\n', '\\']).rev())?..marker_end)
}

fn is_gap(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"+/=".contains(c)
}

fn encoded_length<'a>(words: impl Iterator<Item = &'a str>) -> usize {
    words.map(str::len).filter(|&length| length >= 16).sum()
}

/// How many bytes of `lines` belong to a key: those up to the last encoded line before three that are not.
fn encoded_run<'a>(lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    let (mut length, mut run, mut misses) = (0, None, 0);
    for line in lines {
        length += line.len();
        if encoded_length(line.split(is_gap)) * 2 > line.len() {
            (run, misses) = (Some(length), 0);
        } else if misses == 3 {
            break;
        } else {
            misses += 1;
        }
    }
    run
}
