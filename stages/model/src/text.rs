//! Shortening text, and showing numbers, for people.

use std::borrow::Cow;

/// The start of `text`, within `limit` bytes, with an ellipsis where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(limit)];
    let whole_words = head.rfind(char::is_whitespace).filter(|&end| end > limit * 3 / 4);
    format!("{}…", head[..whole_words.unwrap_or(head.len())].trim_end()).into()
}

/// Both ends of `text`, within about `limit` bytes, with a note of what was left out.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[… {} left out …]\n{}", &text[..head], bytes((tail - head) as u64), &text[tail..]).into()
}

/// `text` on one line of at most `limit` bytes, free of characters that steer a terminal.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    let is_gap =
        |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    for word in text.split(is_gap).filter(|word| !word.is_empty()) {
        if line.len() > limit {
            break;
        }
        line.push_str(if line.is_empty() { "" } else { " " });
        line.push_str(word);
    }
    clip(&line, limit).into_owned()
}

/// `output` without the escape sequences that colour a terminal.
pub fn without_colours(output: &str) -> Cow<'_, str> {
    let Some((first, rest)) = output.contains('\x1b').then(|| output.split_once("\x1b[")).flatten() else {
        return output.into();
    };
    let after_sequence = |part| str::split_once(part, |c: char| c.is_ascii_alphabetic()).map_or("", |(_, text)| text);
    std::iter::once(first).chain(rest.split("\x1b[").map(after_sequence)).collect::<String>().into()
}

/// 950, 1.2K, 38K, 4.1M.
pub fn count(number: u64) -> String {
    scaled(number, ["", "K", "M", "B"])
}

/// 950 B, 87 KB, 2.8 GB.
pub fn bytes(number: u64) -> String {
    scaled(number, [" B", " KB", " MB", " GB"])
}

fn scaled(number: u64, units: [&str; 4]) -> String {
    let step = (0..3).take_while(|&step| number as f64 >= 999.5 * 1000f64.powi(step)).count();
    let value = number as f64 / 1000f64.powi(step as i32);
    format!("{value:.*}{}", usize::from(step > 0 && value < 9.95), units[step])
}

/// `1 file`, `2 files`.
pub fn plural(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The last part of a path written on any system.
pub fn file_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Lower-case words joined by dashes, for file names and anchors.
pub fn slug(text: &str, limit: usize) -> String {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    clip(&words.join(" "), limit).trim_end_matches('…').replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_into_the_next_unit() {
        assert_eq!([950, 1234, 38_200, 999_700].map(count), ["950", "1.2K", "38K", "1.0M"]);
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clip("日本語です", 7), "日本…");
        assert_eq!(one_line("a\x1b[31m\n b", 80), "a [31m b");
    }
}
