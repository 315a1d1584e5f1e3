//! aider's `.aider.chat.history.md`. Each run in it is a session.

use crate::tools;
use anyhow::Result;
use stillroom_model::{Action, Body, Call, Edit, EditKind, Event, Id, Replacement, Status, Time, Usage};
use stillroom_read::{Head, Input, Out, Reader};

const FILE: &str = ".aider.chat.history.md";
const RUN: &str = "# aider chat started at ";

pub struct Aider;

impl Reader for Aider {
    fn name(&self) -> &'static str {
        "aider"
    }

    fn recognises(&self, head: &Head) -> bool {
        head.bytes().starts_with(RUN.as_bytes()) || head.contains("\n> Aider v") && head.contains("\n#### ")
    }

    fn project_place(&self) -> Option<&'static str> {
        Some(FILE)
    }

    fn read(&self, input: Input, out: &mut Out) -> Result<()> {
        // aider ends its own lines with two spaces, which tells a prompt from a model's heading. Editors strip them.
        let keeps_spaces = input.head().contains("  \n> ") || input.head().contains("  \r\n> ");
        let cwd = input.path.ends_with(FILE).then(|| input.folder(0).to_string_lossy().into_owned());
        out.is_shared_file = true;
        out.session.cwd.clone_from(&cwd);
        let mut run = Run::default();
        input.lines(|line| {
            let typed = line.strip_prefix("####").filter(|rest| rest.is_empty() || rest.starts_with(' '));
            if let Some(started) = line.strip_prefix(RUN) {
                std::mem::take(&mut run).flush(out);
                out.next_session();
                run.time = Time::parse(started.trim());
                out.session.id = format!("aider-{}", started.trim().replace(' ', "T").replace(':', ""));
                out.session.cwd.clone_from(&cwd);
            } else if let Some(typed) = typed.filter(|_| if keeps_spaces { line.ends_with("  ") } else { !run.fenced })
            {
                run.flush_reply(out);
                run.prompt.extend([typed.strip_prefix(' ').unwrap_or(typed).trim_end(), "\n"]);
            } else {
                run.flush_prompt(out);
                match line.strip_prefix("> ") {
                    Some(notice) => run.notice(notice.trim(), out),
                    None => run.reply.extend([line, "\n"]),
                }
                run.fenced ^= line.starts_with("```");
            }
        })?;
        run.flush(out);
        Ok(())
    }
}

#[derive(Default)]
struct Run {
    time: Option<Time>,
    model: String,
    prompt: String,
    reply: String,
    last_reply: String,
    fenced: bool,
    calls: u64,
}

impl Run {
    fn flush(&mut self, out: &mut Out) {
        self.flush_prompt(out);
        self.flush_reply(out);
    }

    fn flush_prompt(&mut self, out: &mut Out) {
        let prompt = std::mem::take(&mut self.prompt);
        let text = prompt.trim();
        match text.split_once(char::is_whitespace).unwrap_or((text, "")) {
            ("" | "<blank>", _) => {}
            ("/ask" | "/code" | "/architect", words) if !words.is_empty() => {
                out.emit(Event::at(self.time, Body::typed(words.trim())))
            }
            ("/run" | "/test", command) => _ = self.call("run", Action::Shell { command: command.into() }, out),
            (first, _)
                if first.starts_with('!') || first.strip_prefix('/').is_some_and(|name| !name.contains(['/', '.'])) => {
            }
            _ => out.emit(Event::at(self.time, Body::typed(text))),
        }
    }

    fn flush_reply(&mut self, out: &mut Out) {
        let reply = std::mem::take(&mut self.reply);
        self.fenced = false;
        if !reply.trim().is_empty() {
            out.emit(Event::at(self.time, Body::reply(reply.trim(), &out.needs)));
            self.last_reply = reply;
        }
    }

    fn call(&mut self, tool: &str, action: Action, out: &mut Out) -> Id {
        self.calls += 1;
        out.emit(Event::at(self.time, Body::Call(Call { call: Id(self.calls), tool: tool.into(), action, size: 0 })));
        Id(self.calls)
    }

    fn notice(&mut self, notice: &str, out: &mut Out) {
        self.flush_reply(out);
        if let Some(path) = notice.strip_prefix("Applied edit to ") {
            let replacements = if out.needs.edits { replacements(&self.last_reply, path) } else { Vec::new() };
            let call = self.call(
                "edit",
                Action::Edit { edits: vec![Edit { replacements, ..Edit::of(path, EditKind::Update) }] },
                out,
            );
            out.emit(Event::at(self.time, Body::Result(tools::outcome(call, Status::Ok, String::new()))));
        } else if let Some(model) =
            ["Model: ", "Main model: ", "Models: "].iter().find_map(|label| notice.strip_prefix(label))
        {
            self.model = model.split(' ').next().unwrap_or(model).into();
        } else if let Some(counts) = notice.strip_prefix("Tokens: ") {
            let count = |label: &str| {
                let number = counts.split_once(label)?.0.rsplit(' ').next()?.replace(',', "");
                let scale = if number.ends_with('k') {
                    1e3
                } else if number.ends_with('M') {
                    1e6
                } else {
                    1.0
                };
                Some((number.trim_end_matches(['k', 'M']).parse::<f64>().ok()? * scale).min(1e12) as u64)
            };
            let [context, cache_write, cache_read, output] =
                [" sent", " cache write", " cache hit", " received"].map(|label| count(label).unwrap_or(0));
            let (model, input) = (self.model.as_str().into(), context.saturating_sub(cache_read + cache_write));
            let usage =
                Usage { model, input, output, cache_read, cache_write, context, trailing: true, ..Usage::default() };
            out.emit(Event::at(self.time, Body::Usage(usage)));
        }
    }
}

/// The SEARCH/REPLACE blocks in `reply` that stand under the name `path`.
fn replacements(reply: &str, path: &str) -> Vec<Replacement> {
    let parts: Vec<&str> = reply.split("<<<<<<< SEARCH\n").collect();
    let block = |pair: &[&str]| {
        pair[0].lines().rev().take(3).any(|line| line.trim().ends_with(path)).then_some(())?;
        let (old, rest) = pair[1].split_once("=======\n")?;
        Some(Replacement { old: old.into(), new: rest.split_once(">>>>>>> REPLACE")?.0.into(), all: false })
    };
    parts.windows(2).filter_map(block).collect()
}
