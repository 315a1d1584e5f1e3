//! A seeded generator of histories whose records, and whose shares of bytes, are like those of real ones.
#![allow(dead_code)]

use fastrand::Rng;
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use stillroom::model::Time;

const RULES: [&str; 6] = [
    "can you add tests for this?",
    "use pnpm, not npm",
    "never edit the generated client by hand",
    "please update the docs too",
    "don't commit, I will do it myself",
    "money amounts are always stored in cents",
];
const OPENINGS: [&str; 8] = [
    "can you fix the",
    "why does the",
    "add a",
    "the",
    "let's move the",
    "I think we should rename the",
    "now check the",
    "always keep the",
];
const SMALL_WORDS: [&str; 8] = ["the", "in", "when", "is", "to", "with", "and", "for"];
const COMMANDS: [&str; 6] = [
    "git status",
    "git diff --stat",
    "ls src",
    "pnpm test 2>&1 | tail -20",
    "pnpm lint",
    "grep -rn handler src | head",
];

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Shape {
    /// Claude Code, mostly tool results
    Claude,
    Codex,
    /// Claude Code, nearly all prompts
    Prompts,
    /// One Markdown chat log
    Chat,
}

pub struct Generator {
    pub random: Rng,
    vocabulary: Vec<String>,
    time: i64,
    context: u64,
    total: u64,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut word = || {
            (0..random.usize(2..5))
                .flat_map(|_| [b"bcdfglmnprstv"[random.usize(..13)], b"aeiou"[random.usize(..5)]])
                .map(char::from)
                .collect()
        };
        Self {
            vocabulary: (0..30_000).map(|_| word()).collect(),
            random,
            time: 1_770_000_000_000,
            context: 20_000,
            total: 0,
        }
    }

    /// A few words are common and most are rare, as in real text.
    fn word(&mut self) -> &str {
        &self.vocabulary[(30_000f64.powf(self.random.f64()) as usize).min(29_999)]
    }

    pub fn clause(&mut self) -> String {
        let mut text = OPENINGS[self.random.usize(..OPENINGS.len())].to_owned();
        for _ in 0..self.random.usize(2..7) {
            let small = SMALL_WORDS[self.random.usize(..SMALL_WORDS.len())];
            text.extend([" ", self.word(), " ", small]);
        }
        text + " " + self.word()
    }

    pub fn prompt(&mut self) -> String {
        let rule = (self.random.u8(..10) == 0).then(|| RULES[self.random.usize(..RULES.len())]);
        format!("{}. {}", self.clause(), rule.unwrap_or_default()).trim_end().into()
    }

    pub fn code(&mut self, lines: usize) -> String {
        (0..lines)
            .map(|line| format!("    const {0}{line} = await load(\"{0}\", {{ retries: 3 }});\n", self.word()))
            .collect()
    }

    fn id(&mut self) -> String {
        format!("{:08x}-{:04x}-4000-8000-{:012x}", self.random.u32(..), self.random.u16(..), self.random.u64(..1 << 48))
    }

    fn now(&mut self) -> String {
        self.time += self.random.i64(200..20_000);
        Time(self.time).to_string()
    }

    /// One prompt and the work on it, as lines of a transcript.
    pub fn turn(&mut self, shape: Shape, session: &str, cwd: &str) -> String {
        let records = match shape {
            Shape::Chat => {
                return format!(
                    "User: {}\n\nAssistant: {}.\n```ts\n{}```\n\n",
                    self.prompt(),
                    self.clause(),
                    self.code(12)
                );
            }
            Shape::Codex => self.codex_turn(),
            Shape::Claude | Shape::Prompts => {
                self.claude_turn(session, cwd, if matches!(shape, Shape::Claude) { 8 } else { 0 })
            }
        };
        records.iter().map(|record| format!("{record}\n")).collect()
    }

    fn claude_turn(&mut self, session: &str, cwd: &str, calls: usize) -> Vec<Value> {
        let record = |this: &mut Self, middle: Value, details: Option<Value>| {
            let mut record = json!({ "parentUuid": this.id(), "isSidechain": false, "cwd": cwd, "sessionId": session, "version": "2.1.70", "gitBranch": "main" });
            let ending = [("uuid".into(), this.id().into()), ("timestamp".into(), this.now().into())];
            let fields = middle.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()));
            record
                .as_object_mut()
                .unwrap()
                .extend(fields.chain(ending).chain(details.map(|details| ("toolUseResult".into(), details))));
            record
        };
        let prompt = self.prompt();
        let mut records =
            vec![record(self, json!({ "type": "user", "message": { "role": "user", "content": prompt } }), None)];
        for _ in 0..calls {
            let (call, response, path) = (self.id(), self.id(), format!("{cwd}/src/{}.ts", self.word()));
            let lines = self.random.usize(20..200);
            let (old, new, text) = (self.code(2), self.code(3), self.code(lines));
            let (name, input, output, details) = match self.random.u8(..3) {
                0 => (
                    "Read",
                    json!({ "file_path": path }),
                    text.clone(),
                    json!({ "type": "text", "file": { "filePath": path, "content": text } }),
                ),
                1 => (
                    "Edit",
                    json!({ "file_path": path, "old_string": old, "new_string": new }),
                    "The file has been updated.".into(),
                    json!({ "filePath": path, "oldString": old, "newString": new, "originalFile": old.clone() + &text }),
                ),
                _ => (
                    "Bash",
                    json!({ "command": COMMANDS[self.random.usize(..COMMANDS.len())] }),
                    format!("{new}Tests  4 passed (4)"),
                    json!({ "stdout": new, "interrupted": false }),
                ),
            };
            let growth = output.len() as u64 / 3 + 100;
            self.context = if self.context > 160_000 { 20_000 } else { self.context + growth };
            let usage = json!({ "input_tokens": 3, "cache_creation_input_tokens": growth, "cache_read_input_tokens": self.context, "output_tokens": 90, "service_tier": "standard" });
            for block in [
                json!({ "type": "text", "text": self.clause() }),
                json!({ "type": "tool_use", "id": call, "name": name, "input": input }),
            ] {
                let message = json!({ "model": "claude-sonnet-4-5", "id": response, "type": "message", "role": "assistant", "content": [block], "stop_reason": "tool_use", "usage": usage });
                records.push(record(self, json!({ "message": message, "type": "assistant" }), None));
            }
            let progress = if self.random.u8(..8) == 0 {
                let message = json!({ "model": "claude-haiku-4-5", "id": self.id(), "role": "assistant", "content": [{ "type": "text", "text": self.clause() }], "usage": usage });
                let nested = json!({ "type": "assistant", "message": message, "uuid": self.id() });
                json!({ "message": nested, "normalizedMessages": [nested, nested], "type": "agent_progress", "agentId": "a1" })
            } else {
                json!({ "type": "hook_progress", "hookEvent": "PostToolUse" })
            };
            records.push(record(self, json!({ "type": "progress", "data": progress }), None));
            let message = json!({ "role": "user", "content": [{ "tool_use_id": call, "type": "tool_result", "content": output }] });
            records.push(record(self, json!({ "type": "user", "message": message }), Some(details)));
        }
        records
    }

    fn codex_turn(&mut self) -> Vec<Value> {
        let mut payloads = vec![
            ("turn_context", json!({ "model": "gpt-5.4" })),
            ("event_msg", json!({ "type": "user_message", "message": self.prompt() })),
        ];
        for _ in 0..8 {
            let (call, command, lines) = (
                self.id(),
                json!({ "cmd": COMMANDS[self.random.usize(..COMMANDS.len())] }),
                self.random.usize(10..150),
            );
            self.total += 30_000;
            let counts = |input: u64| json!({ "input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": input / 300 });
            payloads.extend([
                ("response_item", json!({ "type": "reasoning", "summary": [], "encrypted_content": self.id().repeat(40) })),
                ("response_item", json!({ "type": "function_call", "name": "exec_command", "arguments": command.to_string(), "call_id": call })),
                ("response_item", json!({ "type": "function_call_output", "call_id": call, "output": format!("Process exited with code 0\nOutput:\n{}", self.code(lines)) })),
                ("event_msg", json!({ "type": "token_count", "info": { "total_token_usage": counts(self.total), "last_token_usage": counts(30_000), "model_context_window": 258_400 } })),
            ]);
        }
        payloads
            .into_iter()
            .map(|(kind, payload)| json!({ "timestamp": self.now(), "type": kind, "payload": payload }))
            .collect()
    }

    /// Fills a home folder with `sessions` transcripts of `bytes` in all, dated so that none looks live.
    pub fn home(&mut self, home: &Path, shape: Shape, sessions: u64, bytes: u64) -> std::io::Result<()> {
        for session in 0..sessions {
            let (id, cwd) = (self.id(), format!("/work-{}/app", session % 40));
            let path = home.join(match shape {
                Shape::Chat => format!("chat-{session}.md"),
                Shape::Codex => format!(".codex/sessions/2026/02/{:02}/rollout-{id}.jsonl", session % 28 + 1),
                _ => format!(".claude/projects/{}/{id}.jsonl", cwd.replace('/', "-")),
            });
            fs::create_dir_all(path.parent().unwrap())?;
            let (mut file, mut written) = (BufWriter::new(File::create(path)?), 0);
            if matches!(shape, Shape::Codex) {
                writeln!(
                    file,
                    "{}",
                    json!({ "timestamp": self.now(), "type": "session_meta", "payload": { "id": id, "cwd": cwd } })
                )?;
            }
            while written < bytes / sessions {
                let turn = self.turn(shape, &id, &cwd);
                file.write_all(turn.as_bytes())?;
                written += turn.len() as u64;
            }
            file.into_inner()?
                .set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(7 * 86_400))?;
        }
        Ok(())
    }
}
