//! Cutting a prompt into clauses.

use super::authored::{self, list_item};
use std::borrow::Cow;
use stillroom_model::words::{Words, is_unspaced};

/// Longer than anyone's rule.
const LONGEST_CLAUSE: usize = 420;
/// A sentence longer than this is cut at every joint, not only before a new instruction.
const LONG_SENTENCE: usize = 150;
const JOINTS: [&str; 8] = [", and ", ", but ", ", also ", ", then ", ", so ", " - ", " — ", " and "];
#[rustfmt::skip]
const NEW_INSTRUCTION: &[&str] = &[
    "always ", "never ", "don't ", "dont ", "do not ", "make sure", "remember", "please ",
    "also ", "ensure ", "from now on", "keep ", "stop ", "use ",
    "siempre ", "nunca ", "recuerda ", "no olvides ", "sempre ", "lembre", "não esqueça ", "toujours ",
    "n'oublie pas ", "immer ", "vergiss nicht", "ricorda ", "zawsze ", "nigdy ", "pamiętaj",
    "всегда ", "никогда ", "не забудь ", "别忘", "不要", "请不要", "请注意", "注意", "记得", "记住", "以后", "务必",
];
/// Chinese runs sentences together with commas, and these start the next one.
const NEXT_POINT: [&str; 5] = ["同时", "另外", "但是", "而且", "还有"];

pub struct Clause<'a> {
    pub text: Cow<'a, str>,
    /// It sits in a document or report that the person may not have written.
    pub quoted: bool,
}

pub fn cut(prompt: &str) -> Vec<Clause<'_>> {
    let (mut clauses, mut lead_in) = (Vec::new(), None::<&str>);
    for (line, quoted) in authored::lines(prompt) {
        let item = list_item(line);
        let mut text = item.unwrap_or(line);
        if item.is_none() {
            let may_lead = line.trim_end_matches(['*', '_', ' ']).ends_with([':', '：'])
                || line.starts_with(['#', '*', '_'])
                || line.ends_with(['*', '_']);
            let last = if may_lead { sentences(line).last().unwrap_or(line) } else { "" };
            lead_in = governing_words(last);
            text = lead_in.and_then(|_| line.strip_suffix(last)).unwrap_or(text);
        }
        for (index, sentence) in sentences(text.trim_start_matches(['#', ' '])).enumerate() {
            // Under "Do NOT:", an item that has its own denial needs no second one.
            let is_denied =
                || Words::of(sentence).iter().take(2).any(|word| matches!(word, "no" | "not" | "dont" | "never"));
            match lead_in.filter(|_| item.is_some() && index == 0 && !is_denied()) {
                Some(lead_in) => {
                    clauses.push(Clause { text: format!("{lead_in} {}", lower_first(sentence)).into(), quoted })
                }
                None => split_joints(sentence, &mut |text| clauses.push(Clause { text: text.into(), quoted })),
            }
        }
    }
    clauses.retain(|clause| {
        (4..=LONGEST_CLAUSE).contains(&clause.text.len()) && (clause.text.contains(' ') || !clause.text.is_ascii())
    });
    clauses
}

/// The words to put before each item of a list that `line` opens, as in "Do NOT:".
fn governing_words(line: &str) -> Option<&str> {
    let heading = line.trim_matches(['#', '*', '_', ' ']);
    (heading.len() < 60 && (heading.ends_with([':', '：']) || heading.len() < line.len())).then_some(())?;
    let words = Words::of(heading);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word));
    let is_denial = (0..words.len()).any(|index| words.negates(index) || words.denies_backwards(index));
    match words.len() {
        _ if has(&["avoid", "forbidden", "prohibited", "banned"]) => Some("Avoid:"),
        _ if is_denial && words.is_foreign() && words.len() <= 8 => Some(heading.trim_end_matches([':', '：'])),
        _ if has(&["use"]) && is_denial && words.terms().is_empty() => Some("Do not use"),
        _ if has(&["never"]) && words.terms().len() <= 1 => Some("Never"),
        _ if has(&["donts"])
            || is_denial
                && words
                    .terms()
                    .iter()
                    .all(|term| matches!(&*term.0, "follow" | "rule" | "allow" | "circumst" | "under")) =>
        {
            Some("Do not")
        }
        ..=3 if has(&["always"]) && words.terms().is_empty() && !has(&["use"]) => Some("Always"),
        _ => None,
    }
}

fn lower_first(text: &str) -> String {
    let first = text.split(' ').next().unwrap_or(text);
    let is_plain_word = first.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    if is_plain_word { first.to_lowercase() + &text[first.len()..] } else { text.into() }
}

pub fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let (mut rest, mut in_code) = (line, false);
    std::iter::from_fn(move || {
        let end = rest.char_indices().find(|&(at, c)| {
            in_code ^= c == '`';
            let is_abbreviation = || {
                ["e.g", "i.e", " etc", " vs", " np", "z.B", " ex", " ."].iter().any(|short| rest[..at].ends_with(short))
            };
            matches!(c, '。' | '！' | '？' | '；')
                || !in_code
                    && matches!(c, '.' | '!' | '?' | ';')
                    && rest[at + 1..].starts_with(char::is_whitespace)
                    && !is_abbreviation()
        });
        let (sentence, after) = rest.split_at(end.map_or(rest.len(), |(at, c)| at + c.len_utf8()));
        rest = after.trim_start();
        (!sentence.is_empty()).then_some(sentence.trim())
    })
}

/// Splits "fix the menu, and never touch the generated files" in two.
fn split_joints<'a>(sentence: &'a str, emit: &mut impl FnMut(&'a str)) {
    let is_long = sentence.len() > LONG_SENTENCE;
    // What follows a condition or a prohibition may depend on it.
    let is_bound = ["if ", "when", "before ", "after ", "unless ", "once ", "for ", "in "]
        .iter()
        .any(|word| starts_with(sentence, word));
    let mut start = 0;
    for (at, c) in
        sentence.char_indices().filter(|&(_, c)| matches!(c, ',' | ' ' | '，') && sentence.len() <= 4 * LONGEST_CLAUSE)
    {
        let rest = &sentence[at..];
        // Most spaces start no joint.
        if c == ' '
            && !rest.starts_with(" and ")
            && rest.as_bytes().get(1).is_none_or(|&next| next.is_ascii() && next != b'-')
        {
            continue;
        }
        let joint = JOINTS
            .into_iter()
            .chain([", ", "，", ",", " "])
            .find(|joint| rest.starts_with(joint))
            .filter(|_| at >= start + 6);
        let Some(joint) = joint else { continue };
        let after = &rest[joint.len()..];
        let is_next_point = after.starts_with(is_unspaced) && NEXT_POINT.iter().any(|word| after.starts_with(word));
        if joint == "," && !after.starts_with(is_unspaced) || joint == " " && !is_next_point {
            continue;
        }
        let instructs = is_next_point
            || NEW_INSTRUCTION.iter().any(|&word| starts_with(after, word) && !(word == "use " && joint != ", and "));
        let is_weak = matches!(joint, ", " | " and " | "，" | ",");
        let is_long_unspaced = c != ' ' && is_long && at >= start + 45 && after.starts_with(is_unspaced);
        let continues_rule = joint == ", " && NEW_INSTRUCTION.iter().any(|word| starts_with(&sentence[start..], word));
        if after.len() >= 12 && !is_bound && !continues_rule && (instructs || is_long && !is_weak || is_long_unspaced) {
            emit(&sentence[start..at]);
            start = at + joint.len();
        }
    }
    emit(&sentence[start..]);
}

fn starts_with(text: &str, word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    fn cut(prompt: &str) -> Vec<String> {
        super::cut(prompt).into_iter().map(|clause| clause.text.into_owned()).collect()
    }

    #[test]
    fn a_list_item_keeps_the_prohibition_above_it() {
        assert_eq!(
            cut("Do NOT:\n- Edit the schema\n\n- push tags\nThanks"),
            ["Do not edit the schema", "Do not push tags"]
        );
    }

    #[test]
    fn code_and_logs_are_left_out() {
        assert_eq!(cut("it fails:\n```\nalways use x\n```\n12:03:44 [warn] retry=3\n> never do that"), ["it fails:"]);
    }

    #[test]
    fn only_the_words_around_a_pasted_log_are_kept() {
        let prompt = "the install fails for me\nCollecting wheel==0.4\nInstalling build dependencies\n  at a/b/c.py:12\nNever mind the hash\nexit=1 [2]\n\nand use uv for this";
        assert_eq!(cut(prompt), ["the install fails for me", "and use uv for this"]);
    }

    #[test]
    fn an_instruction_is_cut_from_its_task_but_not_from_its_condition() {
        assert_eq!(cut("fix the menu, and never touch vendor code"), ["fix the menu", "never touch vendor code"]);
        assert_eq!(cut("when editing SQL, always use upper case").len(), 1);
    }
}
