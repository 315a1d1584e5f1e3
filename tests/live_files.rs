//! Files that change under a run, and lines of great length.

mod support;

use std::io::{Cursor, Write};
use stillroom::instruction_file::InstructionFile;
use stillroom::model::{Event, Needs, Session};
use stillroom::read::{Environment, Sink, Source};
use stillroom::redact::Redacted;
use stillroom::rules::{Distiller, Merging};
use support::{Sandbox, history, settle};

fn prompt(number: usize, text: &str) -> String {
    format!(
        r#"{{"parentUuid":null,"sessionId":"s","type":"user","message":{{"role":"user","content":"{text}"}},"uuid":"u{number}"}}"#
    ) + "\n"
}

/// Counts events, and does something to the file when the first arrives.
struct Meddler<F>(usize, Option<F>);

impl<F: FnOnce()> Sink for Meddler<F> {
    fn event(&mut self, _: &Session, _: Redacted<Event>) {
        self.0 += 1;
        self.1.take().into_iter().for_each(|meddle| meddle());
    }

    fn end(&mut self, _: Session) {}
}

#[test]
fn a_transcript_may_shrink_grow_or_vanish_while_it_is_read() {
    let filler = format!("{{\"type\":\"filler\",\"text\":\"{}\"}}\n", "x".repeat(100_000)).repeat(400);
    let text = [prompt(0, "first"), filler, prompt(1, "last")].concat();
    for (change, is_mapped) in
        ["shrink", "grow", "vanish"].into_iter().flat_map(|change| [(change, false), (change, true)])
    {
        let sandbox = Sandbox::new();
        let path = sandbox.write("s.jsonl", &text);
        if is_mapped {
            settle(&path);
        }
        let meddle = || {
            let mut file = std::fs::File::options().append(true).open(&path).unwrap();
            match change {
                "shrink" => file.set_len(1000).unwrap(),
                "grow" => file.write_all(b"{\"parentUuid\":nu").unwrap(),
                _ => std::fs::remove_file(&path).unwrap(),
            }
        };
        let (source, mut sink) = (Source::file(&path).unwrap(), Meddler(0, Some(meddle)));
        let tally = history(vec![source.clone()]).scan.stream(&source, Needs::PROMPTS, &mut sink);
        assert_eq!(
            (sink.0, tally.skipped_files.len()),
            (1 + usize::from(change == "grow"), 0),
            "{change}, mapped: {is_mapped}"
        );
    }
}

#[test]
fn what_an_editor_saves_during_a_run_is_kept() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("CLAUDE.md", "# Mine\n");
    let history = history(vec![Source::stream("chat", Cursor::new("User: always use pnpm, not npm\n"))]);
    let (target, environment) = (path.clone(), Environment { home: sandbox.home.clone(), ..Environment::default() });
    let open = move |_: &str| InstructionFile::open(&target, &environment);
    let (file, plan) = Distiller::new(&history).unwrap().plans(open, Merging::default()).unwrap().remove(0);
    sandbox.write("CLAUDE.md", "# Mine, edited\n");
    assert!(file.save(&plan).unwrap_err().to_string().contains("changed by something else"));
    assert_eq!(std::fs::read_to_string(path).unwrap(), "# Mine, edited\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_of_150_megabytes_is_read_in_bounded_memory() {
    use std::process::Stdio;
    let sandbox = Sandbox::new();
    let mut child =
        sandbox.distill("audit --json --project -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let huge = prompt(1, &"a pasted log ".repeat(150_000_000 / 13));
    child.stdin.as_mut().unwrap().write_all([prompt(0, "first"), huge, prompt(2, "last")].concat().as_bytes()).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    assert!(peak.parse::<u64>().unwrap() < 100_000, "{peak} kB");
    let audit: serde_json::Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!((&audit["totals"]["prompts"], &audit["skipped"]["lines"]), (&3.into(), &0.into()));
}
