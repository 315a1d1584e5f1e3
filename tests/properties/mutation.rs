//! Mangled transcripts of every format never crash a command, or give it something that it cannot read back.

use crate::support::{history, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::io::Cursor;
use std::sync::LazyLock;
use stillroom::read::Source;
use stillroom::story::{self, Story};

const SPLICES: [&str; 16] = [
    "",
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "\n",
    "é",
    "😀",
    "null",
    "-1",
    "18446744073709551615",
    "1e308",
    "\\n@@ -0,0 +4294967295 @@\\n",
    "\\n*** ",
    "\\ud800",
];

/// The files that the end-to-end cases write, which cover every reader.
static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut samples = Vec::new();
    for name in ["claude_code", "codex", "other_agents", "chat_logs", "usage"] {
        let text = std::fs::read_to_string(format!("{}/tests/cases/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let cases: toml::Table = text.parse().unwrap();
        let steps = cases["case"].as_array().unwrap().iter().flat_map(|case| case["step"].as_array().unwrap());
        let files = steps.filter_map(|step| step.get("files")?.as_table()).flat_map(|files| files.values());
        samples.extend(
            files.map(|text| text.as_str().unwrap().replace("{{PROJECT}}", "/app")).filter(|text| !text.is_empty()),
        );
    }
    samples
});

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn no_mangled_transcript_crashes_a_command(
        sample: Index,
        edits in vec((any::<Index>(), 0..6usize, select(&SPLICES[..])), 1..4),
    ) {
        let mut bytes = sample.get(&SAMPLES).clone().into_bytes();
        for (at, length, text) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), text.bytes());
        }
        let open = || history(vec![Source::stream("sample", Cursor::new(bytes.clone()))]);
        let history = open();
        stillroom::audit::run(&history, stillroom::audit::auditor(&history, None, None)).unwrap();
        let history = open();
        if let Ok(transcript) = history.transcript_at(&history.found.sources[0], &story::RECORDER, true) {
            let story = serde_json::to_string(&story::of(&history, &[transcript], false)).unwrap();
            prop_assert!(Story::parse(&story).is_ok(), "{story}");
        }
    }
}
