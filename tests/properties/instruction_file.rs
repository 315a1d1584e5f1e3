//! Merging keeps every byte outside the block, and a second merge changes nothing.

use crate::support::{history, seeded};
use proptest::prelude::*;
use proptest::{collection::vec, sample::select};
use std::io::Cursor;
use std::sync::LazyLock;
use stillroom::extract::rules::RuleFinder;
use stillroom::model::{Draft, Fact};
use stillroom::read::Source;
use stillroom::render::instructions::{BEGIN, Document, END, Plan};
use stillroom::rules::Distiller;

const CHAT: &str =
    "User: always use pnpm, not npm\nUser: never force push\nUser: always keep *money* in <cents> like @ledger\n";
const PROSE: [&[u8]; 12] = [
    b"# Title",
    b"## Stack",
    b"- a note",
    b"\n",
    b"\n",
    b"\r\n",
    b"\r",
    b"  ",
    b"caf\xe9",
    b"<!-- x -->",
    b"`code`",
    b"\n```\n<!-- distill:end -->\n```\n",
];

fn merge(bytes: &[u8], facts: usize) -> anyhow::Result<Vec<u8>> {
    static FINDER: LazyLock<RuleFinder> = LazyLock::new(RuleFinder::default);
    static FACTS: LazyLock<Vec<Fact>> = LazyLock::new(|| {
        Distiller::new(&history(vec![Source::stream("chat", Cursor::new(CHAT))])).unwrap().facts().unwrap()
    });
    let draft: Draft<Plan> = Plan::draft(Document::parse(bytes)?, FACTS[..facts].to_vec(), "", &*FINDER, &[], false);
    let plan = Plan::finish(draft, &Default::default())?;
    Ok(if plan.is_changed { plan.document.to_bytes() } else { bytes.into() })
}

fn prose() -> impl Strategy<Value = Vec<u8>> {
    vec(select(&PROSE[..]), 0..12).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn merging_is_idempotent_and_keeps_outside_text(before in prose(), after in prose()) {
        let first = [merge(&before, 1).unwrap(), after.clone()].concat();
        let second = merge(&first, 3).unwrap();
        prop_assert!(second.starts_with(&before) && second.ends_with(&after));
        prop_assert_eq!(String::from_utf8_lossy(&second).matches("(seen in").count(), 3);
        prop_assert_eq!(merge(&second, 3).unwrap(), second);
    }

    #[test]
    fn a_mangled_block_is_refused_or_merged_for_good(
        edits in vec((any::<prop::sample::Index>(), 0..40usize, select(vec![BEGIN, END, "-->", "```", "\n", "- x", "é", ""])), 1..4),
    ) {
        let mut file = merge(b"# Mine\n", 2).unwrap();
        for (at, length, text) in edits {
            let at = 7 + at.index(file.len() - 6);
            file.splice(at..file.len().min(at + length), text.bytes());
        }
        if let Ok(merged) = merge(&file, 3) {
            prop_assert!(merged.starts_with(b"# Mine\n"));
            prop_assert_eq!(merge(&merged, 3).unwrap(), merged);
        }
    }
}
