//! Tells `password=tr0ub4dor` from `password = read_password()`.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strength {
    /// People choose these, so even a plain word may be one.
    Password,
    /// Machines make these, so one looks random.
    Key,
}

/// Endings that make a name describe a secret instead of holding one.
const ABOUT_A_SECRET: &str = "s count type url uri file path name id ids sid or or_email or_date length len field izer usage limit env \
    endpoint expiry header prefix ref arn var label hint policy dir store kind format pattern regex error mode";
const NOT_VALUES: &str = "null none nil true false undefined string str text bytes number boolean bool required \
    optional empty password passwd pass secret token value changeme removed inherit await async new any self this";

/// The secret assigned to the name that holds `keyword`.
pub(crate) fn value_after(text: &str, keyword: Range<usize>, strength: Strength) -> Option<Range<usize>> {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let bytes = text.as_bytes();
    let keyword = keyword.start..keyword.end - usize::from(bytes[keyword.end - 1] == b'=');
    let name_end = keyword.end + bytes[keyword.end..].iter().take(40).take_while(|byte| is_name(byte)).count();
    let after_name = text[name_end..].trim_start_matches(['\\', '"', '\'', ']', '`', '*']);
    let spaced = after_name.trim_start_matches([' ', '\t']);
    let name_start =
        keyword.start - bytes[..keyword.start].iter().rev().take(60).take_while(|byte| is_name(byte)).count();
    let takes_bare_value = ["ENV ", " set ", "setx "].iter().any(|command| text[..name_start].ends_with(command))
        && after_name.starts_with(' ');
    // In `name: DB_PASSWORD`, the value is the next field.
    let next_field = spaced
        .trim_start_matches([',', '\r', '\n', ' ', '\\', '"'])
        .strip_prefix("value")
        .map(|rest| rest.trim_start_matches(['\\', '"']));
    let spaced = next_field.filter(|rest| rest.starts_with(':')).unwrap_or(spaced);
    let separators = [":=", "=>", "=", ":", "：", "is ", ">"];
    let separator =
        separators.into_iter().find(|separator| spaced.starts_with(separator)).or(takes_bare_value.then_some(""))?;
    let mut rest = spaced[separator.len()..].trim_start_matches([' ', '\t']);
    if let Some(block) = rest
        .strip_prefix(['|', '>'])
        .map(|rest| rest.trim_start_matches(['-', '\r']))
        .filter(|block| block.starts_with("\n "))
    {
        rest = block.trim_start();
    }
    let tight = separator == "=" && after_name.len() == rest.len() + 1;
    if let Some(typed) =
        ["str = ", "string = ", "String = ", "&str = ", "** "].iter().find_map(|kind| rest.strip_prefix(kind))
    {
        rest = typed;
    }

    let name = &text[name_start..name_end];
    let ending = text[keyword.end..name_end].to_ascii_lowercase();
    let about = ABOUT_A_SECRET
        .split(' ')
        .any(|word| ending.trim_start_matches(['_', '-']) == word || word.len() > 2 && ending.ends_with(word));
    let is_tag = name_start > 0 && bytes[name_start - 1] == b'<';
    if about || rest.starts_with(['=', ':']) || (separator == ">" && !is_tag) || is_ordinary_name(name) {
        return None;
    }

    let (value, quoted) = literal(rest)?;
    let start = text.len() - rest.len() + quoted;
    let following = &text[start + value.len()..];
    let strength = if ending.is_empty() || ending.ends_with("key") { strength } else { Strength::Key };
    let from_env = (tight || takes_bare_value) && !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let is_secret = match strength {
        _ if value.len() < 4 || is_placeholder(value) => false,
        _ if separator == "is " => {
            has_digit_and_letter(value) && value.len() >= if strength == Strength::Key { 16 } else { 6 }
        }
        _ if quoted == 0 && !from_env && is_code(value, following) => false,
        Strength::Key => looks_random(value) || from_env && value.len() >= 12 && !is_prose(value),
        Strength::Password if from_env => true,
        Strength::Password if names_a_secret(value) => false,
        Strength::Password if quoted > 0 => {
            !value.contains(' ') || !value.starts_with(char::is_uppercase) || !is_prose(value)
        }
        Strength::Password => {
            let ends_line = following.is_empty() || following.starts_with(['\n', '\r', '\\']);
            !is_prose(value)
                || value.len() >= 6 && (tight || ends_line && !value.contains(|c: char| c.is_uppercase() || c == '_'))
        }
    };
    is_secret.then_some(start..start + value.len())
}

/// The shell's folder variables, and keys that index data instead of unlocking it.
fn is_ordinary_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let indexes =
        "cache sort primary foreign partition idempotency public publishable storage group row object s3 metadata";
    matches!(name, "PWD" | "OLDPWD" | "PublicKeyToken")
        || lower.ends_with("pass") && !lower.ends_with("_pass") && name != "PASS"
        || lower.strip_suffix("_key").is_some_and(|start| indexes.split(' ').any(|word| start.ends_with(word)))
}

/// The value that `text` starts with, and the length of its opening quote.
fn literal(text: &str) -> Option<(&str, usize)> {
    let text = &text[..text.floor_char_boundary(4096)];
    let escapes = text.len() - text.trim_start_matches('\\').len();
    if text[escapes..].starts_with(['"', '\'', '`']) {
        let (quote, inside) = text.split_at(escapes + 1);
        let line = inside.split('\n').next()?;
        let closing = line.match_indices(quote).find(|(at, _)| !line[..*at].ends_with('\\'));
        let value = closing.map_or_else(|| line.split(' ').next().unwrap_or(line), |(at, _)| &line[..at]);
        // In `f("secret: "+name)`, what looked like an opening quote closes the label.
        let is_argument = |name: &str| name.trim_end_matches([',', ';']).strip_suffix(')').is_some_and(is_prose);
        let is_joined = value.strip_prefix('+').is_some_and(|name| !looks_random(value) || is_argument(name));
        return (!value.starts_with([' ', ',', ')']) && !is_joined).then_some((value, quote.len()));
    }
    let mut value = text.split(|c: char| c.is_whitespace() || "\"'`\\;<，。".contains(c)).next()?;
    // In a query string `&` starts the next pair; in a password it is one more character.
    if let Some((first, _)) = value.split_once('&').filter(|(_, next)| next.contains('=')) {
        value = first;
    }
    Some((value.trim_end_matches([',', ')', '}', ']', '.']), 0))
}

fn is_code(value: &str, following: &str) -> bool {
    let name_length = value.find(|c: char| !c.is_ascii_alphanumeric() && !"_.:".contains(c)).unwrap_or(value.len());
    let (name, rest) = value.split_at(name_length);
    let is_call = rest.starts_with(['(', '[', '{'])
        || rest.starts_with(')') && is_prose(name)
        || ["?.", "!(", "->"].iter().any(|start| rest.starts_with(start));
    let is_member = name.contains("::")
        || name.contains('.') && name.split('.').all(|part| part.starts_with(|c: char| !c.is_ascii_digit()));
    let is_argument = rest.is_empty() && following.starts_with([',', ')', ';', '<']) && !has_digit_and_letter(name);
    let is_random = name.split(['.', '_', ':']).any(|part| part.len() >= 16 && looks_random(part));
    (is_call || is_member || is_argument) && !is_random
        || value.starts_with(['&', '*', '!', '-', '/', '|', '>'])
            && (!looks_random(value) || is_indexed_name(&value[1..]))
}

/// Such as `parts[0]` or `self.read(2)`, as opposed to a password that happens to hold a bracket.
fn is_indexed_name(text: &str) -> bool {
    text.split_once(['[', '(']).is_some_and(|(name, _)| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || b"_.".contains(&byte))
    })
}

fn names_a_secret(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    is_prose(value)
        && ["password", "secret", "token", "key"].iter().any(|word| lower.ends_with(word))
        && !lower.starts_with("super")
}

fn has_digit_and_letter(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit()) && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn looks_random(value: &str) -> bool {
    !value.contains(' ')
        && !value.contains("://")
        && value.len() >= 10
        && !is_prose(value)
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// Words or a name, as opposed to something generated: no digits, and few changes of case.
pub(crate) fn is_prose(value: &str) -> bool {
    let capitals =
        value.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let longest_word = value.split(|c: char| !c.is_ascii_lowercase()).map(str::len).max().unwrap_or(0);
    value.chars().all(|c| c.is_alphabetic() || " _-.,:/'".contains(c))
        && capitals.count() * 6 <= value.len().max(12)
        && longest_word < 24
}

/// A variable, a template hole, or a stand-in that someone typed instead of the secret.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || lower.starts_with("$env:")
            || is_prose(name)
            || name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    });
    is_variable
        || value.contains("****")
        || ["<", "{", "#{", "%s", "%(", "%v", "%q", "[redacted", "redacted", "your", "...", "…"]
            .iter()
            .any(|start| lower.starts_with(start))
        || value.starts_with('%') && value.ends_with('%')
        || lower.chars().all(|c| "x*.•-_".contains(c))
        || NOT_VALUES.split(' ').any(|word| word == lower)
}
