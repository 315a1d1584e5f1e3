//! Turning a person's clause into a line that stands alone, by taking words away and never adding any.

use stillroom_model::words::{WordSet, Words, is_unspaced};

/// Openings that carry no meaning of their own.
const PADDING: &str = "ok|okay|no|nope|yes|yeah|hmm|oh|ah|well|so|and|but|also|then|now|again|actually|btw|please|pls|plz|just|hey|wait|\
    remember to|remember that|remember|reminder|note|important|fyi|as i said|like i said|i told you to|i told you|i said|i already said|\
    from now on|going forward|in the future|in future|as a rule|one more thing|make sure to|make sure you|be sure to|don't forget to|dont forget to|\
    i want you to|i need you to|i'd like you to|i would like you to|you need to|you have to|you should|you must|we need to|we have to|we should|we must|\
    let's|lets|let us|i think|[image #1]|[image #2]";
const UNSPACED_PADDING: &str = "同时 另外 但是 而且 还有 好的 首先 请注意 需要注意的是 あと、 また、";
const REQUESTS: &str = "can you|could you|would you|will you|can we|could we|can u";
/// Words that point at something outside the clause.
const POINTERS: &str = "these those here there above below previous earlier attached screenshot image same other others rest ones \
    again yet still too instead option step phase following former latter \
    esto eso isso isto ceci cela ca dies das questo это этот эту этого tutaj";
const UNSPACED_POINTERS: &str = "这个 现在 已经 一遍 再次 帮我 这里 这些 那个 那里 上面 下面 以下 如下 刚才 它 これ それ この その ここ 上記 さっき 이거 그거 여기 위의 아래 방금";
const QUESTION_WORDS: &str =
    "why what whats how where which who is are was does did do_you do_we should shall have_you";
/// Words that open an instruction, and words that make a statement one wherever they stand.
static COMMANDS: WordSet = WordSet::new(
    "use prefer dont no avoid stop only all every each one keep put write run add make name call store follow check update remove ensure \
     return log wrap create place stick treat leave include import export format prefix split test commit ask read set pass validate handle \
     reply document i",
);
static MODALS: WordSet = WordSet::new(
    "always never should must dont not need needs we our you per go goes live lives belong belongs is are runs uses means",
);
const STORY_OPENINGS: &str = "it its they theyre he she that thats this there theres because since which or as like maybe perhaps otherwise then";

/// The clause as an instruction, or `None` if it would not be understood without its conversation.
pub fn as_instruction(clause: &str) -> Option<String> {
    let (mut text, mut is_request) = (clause.trim().replace("**", ""), false);
    loop {
        let opens = |list: &str| list.split('|').find_map(|opening| after(&text, opening));
        let request = opens(REQUESTS);
        is_request |= request.is_some();
        let unspaced = || {
            UNSPACED_PADDING
                .split(' ')
                .find_map(|opening| text.strip_prefix(opening))
                .map(|rest| rest.trim_start_matches(['，', ',', ' ']).into())
        };
        let Some(rest) = request.or_else(|| opens(PADDING)).or_else(unspaced) else { break };
        text = rest;
    }
    // What is left of "let's not" or "we should not".
    if let Some(rest) = after(&text, "not").filter(|_| text.len() < clause.trim().len()) {
        text = format!("do not {rest}");
    }
    let is_question = text.trim_end_matches(['!', ' ']).ends_with(['?', '？', '吗', '呢', 'か']);
    let mut text = text.trim_end_matches(['?', '!', '.', ',', ';', ' ', '。', '！', '，', '；', '哦', '啊', '呀']);
    for ending in [
        " I keep telling you",
        " please",
        " pls",
        " thanks",
        " from now on",
        " going forward",
        " again",
        " too",
        " as well",
        " here",
    ] {
        text = text.strip_suffix(ending).unwrap_or(text).trim_end_matches([',', ' ']);
    }
    let words = Words::of(text);
    let is_whole = !text.ends_with([':', '：'])
        && text.matches('(').count() == text.matches(')').count()
        && text.matches('"').count() % 2 == 0;
    let is_private = ["[REDACTED", "://", "/Users/", "/home/", ":\\"].iter().any(|mark| text.contains(mark));
    // A slash command would be run, not followed.
    let is_whole = is_whole && !text.starts_with(['/', '!']);
    let is_sized = text.len() <= 240 && words.len() >= 2 && (!words.terms().is_empty() || text.contains(is_unspaced));
    if is_question && !is_request || !is_whole || is_private || !is_sized || !stands_alone(text, &words) {
        return None;
    }
    let first = text.split(' ').next()?;
    let is_name = text.contains(is_unspaced)
        || first.chars().any(|c| !c.is_lowercase() && c != '\'')
        || first != "do" && words.len() > 1 && matches!(words.get(1), "is" | "only" | "not");
    let capital: String =
        text.chars().take(1).flat_map(|c| if is_name { vec![c] } else { c.to_uppercase().collect() }).collect();
    let stop = if text.chars().any(|c| is_unspaced(c) && c < '\u{ac00}') { '。' } else { '.' };
    Some(format!("{capital}{}{stop}", &text[text.ceil_char_boundary(1)..]))
}

/// Whether a clause is short and names no file or identifier.
pub fn is_brief(clause: &str) -> bool {
    let is_name = clause.as_bytes().windows(2).any(|pair| {
        b"._/@`".contains(&pair[0]) && pair[1].is_ascii_alphanumeric()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    });
    !is_name && Words::of(clause).terms().len() <= if clause.contains(is_unspaced) { 7 } else { 2 }
}

/// Whether an English clause tells the reader to do something or how things are here. Labelled output does neither.
pub fn is_directive(clause: &str, is_likely: bool) -> bool {
    let line = as_instruction(clause).unwrap_or_default();
    let is_title = line.split(' ').filter(|word| word.starts_with(char::is_uppercase)).count() * 2
        > line.split(' ').count().max(4);
    let (words, is_labelled) =
        (Words::of(&line), is_title || line.split_once(": ").is_some_and(|(label, _)| label.len() < 24));
    let opens_with = |wanted: &dyn Fn(&str) -> bool| words.iter().next().is_some_and(wanted);
    let is_terse = is_likely
        && (1..=7).contains(&words.len())
        && !words.is_filler(0)
        && words.get(1.min(words.len() - 1)) != "the";
    let states = || words.iter().any(|word| MODALS.contains(word));
    // In another language the verbs are unknown, but a request that attaches a file is about that file.
    let attaches = clause.split([' ', '，', ',']).any(|word| word.starts_with(['#', '@']) && word.contains(['/', '.']));
    Words::of(clause).is_foreign() && !attaches
        || opens_with(&|word| COMMANDS.contains(word) || MODALS.contains(word))
        || !is_labelled && (is_terse || states())
}

/// What follows `opening`, if the text starts with those whole words.
fn after(text: &str, opening: &str) -> Option<String> {
    let rest = text.get(opening.len()..).filter(|_| text[..opening.len()].eq_ignore_ascii_case(opening))?;
    // "No comments" and "note the date" mean something; "no, …" and "note: …" do not.
    let needs_pause = matches!(opening, "no" | "note" | "important" | "wait" | "well");
    let is_whole =
        rest.starts_with([',', ':', '!', '.']) || rest.starts_with(" -") || !needs_pause && rest.starts_with(' ');
    is_whole.then(|| rest.trim_start_matches([',', ':', '!', '.', ' ']).trim_start_matches("- ").into())
}

fn stands_alone(text: &str, words: &Words) -> bool {
    let listed = |list: &str, word: &str| list.split(' ').any(|each| each == word);
    let word = |index: usize| if index < words.len() { words.get(index) } else { "" };
    let is_foreign = words.is_foreign();
    let points_outside = (0..words.len()).any(|index| match word(index) {
        "this" => {
            !matches!(word(index + 1), "project" | "repo" | "repository" | "codebase" | "app" | "machine" | "team")
        }
        "that" => {
            index + 1 == words.len()
                || words.pause_after(index)
                || listed("like for in of on with do to about use", word(index.wrapping_sub(1)))
        }
        // A pronoun this early has nothing in the clause to stand for.
        "it" | "them" | "they" => index < 4,
        "instead" => word(index + 1) != "of" && !(0..index).any(|before| words.negates(before)),
        "das" | "ca" => is_foreign && index + 1 == words.len(),
        other => listed(POINTERS, other),
    });
    let opens_badly = listed(STORY_OPENINGS, word(0)) && word(0) != "this"
        || listed(QUESTION_WORDS, word(0))
        || listed(QUESTION_WORDS, &format!("{}_{}", word(0), word(1)))
        || matches!(word(0), "i" | "im" | "ive" | "id" | "ill")
            && !listed("prefer dont do never always hate like want use", word(1));
    !points_outside
        && (is_foreign || !opens_badly)
        && !UNSPACED_POINTERS.split(' ').any(|pointer| text.contains(pointer))
}

#[test]
fn padding_goes_and_dangling_clauses_are_refused() {
    assert_eq!(as_instruction("ok, can you please keep handlers free of SQL?").unwrap(), "Keep handlers free of SQL.");
    assert_eq!(as_instruction("let's not log request bodies").unwrap(), "Do not log request bodies.");
    assert_eq!(as_instruction("no default exports").unwrap(), "No default exports.");
    assert_eq!(as_instruction("コメントは日本語で書いて").unwrap(), "コメントは日本語で書いて。");
    for clause in ["why is the cache off?", "move this to the helpers", "do it like the others", "use these names:"] {
        assert_eq!(as_instruction(clause), None, "{clause}");
    }
}
