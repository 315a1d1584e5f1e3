//! Token budgets. Counts use OpenAI's `o200k_base`, so for other models they are estimates.

use stillroom_flow::{Stage, background};
use stillroom_model::{Draft, Line};

/// tiktoken's patterns overflow on very long runs of one kind of character.
const LONGEST_PIECE: usize = 4096;

/// Loads the vocabulary beside other work, since that takes a tenth of a second.
pub fn warm_up() {
    background(|| count(" "));
}

pub fn count(mut text: &str) -> usize {
    let (vocabulary, mut tokens) = (tiktoken_rs::o200k_base_singleton(), 0);
    while !text.is_empty() {
        let window = &text[..text.floor_char_boundary(LONGEST_PIECE)];
        let piece;
        (piece, text) =
            text.split_at(window.rfind('\n').filter(|_| window.len() < text.len()).map_or(window.len(), |end| end + 1));
        tokens += vocabulary.encode_ordinary(piece).len();
    }
    tokens
}

/// A token is at least a byte, so short text fits without the vocabulary being loaded.
pub fn fits(text: &str, budget: usize) -> bool {
    text.len() <= budget || count(text) <= budget
}

/// The stage that drops a draft's least important new lines until `render` of its lines fits the budget.
pub fn stage<File: Send>(
    render: impl Fn(&[Line]) -> anyhow::Result<String> + Send,
) -> impl Stage<Draft<File>, Out = Draft<File>> {
    stillroom_flow::stage("tokenise", move |mut draft: Draft<File>, out| {
        let fits_with = |added: usize| {
            render(&[&draft.kept[..], &draft.added[..added]].concat()).map(|text| fits(&text, draft.budget))
        };
        if !fits_with(draft.added.len())? {
            let counts: Vec<usize> = (1..draft.added.len()).collect();
            let room = counts.partition_point(|&added| fits_with(added).unwrap_or(false));
            draft.added.truncate(room);
        }
        out.emit(draft)
    })
}

#[test]
fn counts_are_real_and_a_million_spaces_are_survived() {
    assert_eq!(count("hello world"), 2);
    assert!(count(&" ".repeat(1_000_000)) > 1000);
}
