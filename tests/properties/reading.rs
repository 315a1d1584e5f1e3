//! How a transcript is read never changes what is found in it.

use crate::generator::{Generator, Shape};
use crate::support::{Sandbox, history, seeded, settle};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::io::{Cursor, Read};
use std::sync::{Arc, LazyLock};
use stillroom::extract::audit::Meter;
use stillroom::extract::rules::RuleFinder;
use stillroom::read::{Extractor, Source};
use stillroom::story::RECORDER;

/// Text that a byte search could take for a record's structure.
const DECOYS: [&str; 8] = [
    r#"{"type":"user","message":{"role":"user","content":"always use yarn"}}"#,
    r#""usage":{"input_tokens":7}"#,
    r#"}]},"toolUseResult":{"#,
    r#"],"stop_reason":null"#,
    "ends in a backslash \\",
    "ends in a brace {",
    "é 日本語 😀 \u{1} \\u0041",
    "The user doesn't want to proceed with this tool use.",
];

fn shape() -> impl Strategy<Value = Shape> {
    prop_oneof![Just(Shape::Claude), Just(Shape::Codex)]
}

fn transcript(seed: u64, shape: Shape) -> String {
    let mut generator = Generator::new(seed);
    let opening = match shape {
        Shape::Codex => "{\"type\":\"session_meta\",\"payload\":{\"id\":\"s\",\"cwd\":\"/app\"}}\n",
        _ => "",
    };
    let turns: String = (0..3).map(|_| generator.turn(shape, "s", "/app")).collect();
    let lines = opening.lines().chain(turns.lines()).map(|line| {
        let mut record = serde_json::from_str(line).unwrap();
        plant_decoys(&mut record, &mut generator.random);
        format!("{record}\n")
    });
    lines.collect()
}

fn plant_decoys(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::String(text) if text.len() > 60 && !text.starts_with('{') && random.bool() => {
            text.insert_str(if random.bool() { 0 } else { text.len() }, DECOYS[random.usize(..DECOYS.len())]);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| plant_decoys(item, random)),
        Value::Object(fields) => fields.values_mut().for_each(|field| plant_decoys(field, random)),
        _ => {}
    }
}

/// What the rule finder, the audit and the story each keep.
fn rows(source: impl Fn() -> Source) -> String {
    fn of<X: Extractor + 'static>(source: Source, extractor: Arc<X>) -> Value {
        let history = history(vec![source]);
        let streams = history.drain(history.read(extractor)).unwrap();
        assert_eq!((streams.len(), history.warnings()), (1, vec![]));
        json!([streams[0].rows, streams[0].session.started, streams[0].session.ended])
    }
    static FINDER: LazyLock<Arc<RuleFinder>> = LazyLock::new(Arc::default);
    json!([of(source(), FINDER.clone()), of(source(), Arc::new(Meter)), of(source(), Arc::new(RECORDER))]).to_string()
}

fn rows_of(text: &str) -> String {
    rows(|| Source::stream("s", Cursor::new(text.to_owned())))
}

/// `text` after `length` bytes of records that mean nothing.
fn padded(text: &str, length: usize) -> String {
    let (first, rest) = text.split_once('\n').unwrap();
    let filler = |length: usize| format!("{{\"type\":\"filler\",\"text\":\"{}\"}}\n", "x".repeat(length));
    format!("{first}\n{}{}{rest}", filler(100_000).repeat(length / 100_000), filler(length % 100_000))
}

struct Trickle(Cursor<String>, usize);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.by_ref().take(self.1 as u64).read(buffer)
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn skipping_lines_equals_parsing_them_all(seed: u64, shape in shape()) {
        let text = transcript(seed, shape);
        // No glance accepts a space where the agent writes none.
        let respace = |line| format!("{:#}", serde_json::from_str::<Value>(line).unwrap()).replace('\n', " ") + "\n";
        prop_assert!(rows_of(&text) == rows_of(&text.lines().map(respace).collect::<String>()));
    }

    #[test]
    fn a_stream_may_arrive_in_any_pieces(seed: u64, shape in shape(), piece in 1..5000usize) {
        let text = transcript(seed, shape);
        prop_assert!(rows_of(&text) == rows(|| Source::stream("s", Trickle(Cursor::new(text.clone()), piece))));
    }

    #[test]
    fn a_file_may_be_split_across_cores_anywhere(seed: u64, shape in shape(), share in 0.0..1.0) {
        let (text, sandbox) = (transcript(seed, shape), Sandbox::new());
        let path = sandbox.write("s.jsonl", padded(&text, (1 << 20) - (text.len() as f64 * share) as usize));
        prop_assert!(rows_of(&text) == rows(|| Source::file(&path).unwrap()));
    }
}

proptest! {
    #![proptest_config(seeded(2))]

    #[test]
    fn a_mapped_file_equals_a_buffered_one(seed: u64, shape in shape()) {
        let (text, sandbox) = (transcript(seed, shape), Sandbox::new());
        let path = sandbox.write("s.jsonl", padded(&text, (33 << 20) - text.len() / 2));
        settle(&path);
        prop_assert!(rows_of(&text) == rows(|| Source::file(&path).unwrap()));
    }

    #[test]
    fn threads_and_the_state_of_the_cache_change_no_output(seed: u64) {
        let (sandbox, mut generator) = (Sandbox::new(), Generator::new(seed));
        generator.home(&sandbox.home, Shape::Prompts, 12, 150_000).unwrap();
        generator.home(&sandbox.home, Shape::Claude, 4, 400_000).unwrap();
        generator.home(&sandbox.home, Shape::Codex, 4, 400_000).unwrap();
        for command in ["--json", "audit --json"] {
            let run = |flags: &str| sandbox.run(&format!("{command} --project .. {flags}"));
            let expected = run("--no-cache --threads 1");
            prop_assert!(expected.contains("\"sessions_analyzed\": 20") || expected.contains("\"sessions\": 20"));
            for flags in ["--no-cache --threads 7", "--threads 2", "--threads 3"] {
                prop_assert!(run(flags) == expected, "{command} {flags}");
            }
            for file in sandbox.path("~/.cache/distill").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                let mut bytes = std::fs::read(&file).unwrap();
                let at = generator.random.usize(..bytes.len());
                if generator.random.bool() { bytes[at] ^= 1 } else { bytes.truncate(at) }
                std::fs::write(file, bytes).unwrap();
            }
            prop_assert!(run("") == expected, "{command} with a damaged cache");
        }
    }
}
