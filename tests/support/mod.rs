//! Runs the real binary in a scratch home with a cleared environment, so no test can reach a developer's transcripts.
#![allow(dead_code)]

use serde_json::{Value, json};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, SystemTime};
use stillroom::read::{Environment, Source};
use stillroom::{History, Selection};

pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    /// The working folder, `~/app`.
    pub project: PathBuf,
}

pub fn binary() -> PathBuf {
    std::env::var_os("DISTILL").map_or(env!("CARGO_BIN_EXE_distill").into(), PathBuf::from)
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap().join("home");
        fs::create_dir_all(home.join("app")).unwrap();
        Self { _folder: folder, project: home.join("app"), home }
    }

    /// `~/` is the home folder; any other path is below the project.
    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.project.join(name), |rest| self.home.join(rest))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = [binary().parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("HOME", &self.home).env("PATH", std::env::join_paths(path).unwrap()).env("TZ", "UTC");
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.project).stdin(Stdio::null());
        command
    }

    pub fn distill(&self, arguments: &str) -> Command {
        let mut command = self.command(binary());
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// The stdout of a run that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        let output = self.distill(arguments).output().unwrap();
        assert!(output.status.success(), "distill {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// Writes a Claude Code session of these prompts, each answered once.
    pub fn session(&self, id: &str, folder: &Path, date: &str, prompts: &[String]) {
        let record = |index: usize, kind: &str, message: Value| {
            let time = format!("{date}T10:{:02}:00Z", index % 60);
            json!({ "parentUuid": null, "cwd": folder, "sessionId": id, "type": kind, "message": message, "uuid": format!("{id}-{kind}-{index}"), "timestamp": time })
        };
        let turn = |(index, prompt): (usize, &String)| {
            let usage = json!({ "input_tokens": 1000, "output_tokens": 10 });
            let reply = json!({ "model": "claude-sonnet-4-5", "id": format!("msg-{id}-{index}"), "role": "assistant", "content": [{ "type": "text", "text": "Done." }], "stop_reason": "end_turn", "usage": usage });
            format!(
                "{}\n{}\n",
                record(index, "user", json!({ "role": "user", "content": prompt })),
                record(index, "assistant", reply)
            )
        };
        self.write(
            &format!("~/.claude/projects/sessions/{id}.jsonl"),
            prompts.iter().enumerate().map(turn).collect::<String>(),
        );
    }
}

pub fn output_with_input(mut command: Command, input: Vec<u8>) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&input));
    child.wait_with_output().unwrap()
}

/// The same cases on every run. `PROPTEST_CASES` asks for more of them.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |many| many.parse().unwrap());
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Default::default()
    }
}

/// Opens these sources alone, with no home folder and no cache.
pub fn history(sources: Vec<Source>) -> History {
    History::open(Selection { sources, no_cache: true, ..Selection::default() }, Environment::default()).unwrap()
}

/// Dates a file so that it does not look live, and may be mapped and cached.
pub fn settle(path: &Path) {
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    fs::File::options().write(true).open(path).unwrap().set_modified(long_ago).unwrap();
}
