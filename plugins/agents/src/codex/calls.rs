//! Tool calls, whose outcome Codex may report in several records.

use crate::{patch, tools};
use foldhash::{HashMap, HashSet};
use regex::Regex;
use std::sync::LazyLock;
use stillroom_model::{Action, Body, Call, Edit, EditKind, Event, Id, Needs, Outcome, Status, Time};
use stillroom_read::{Json, Out, Parser};

/// What a call left running, for later calls to poll.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Running {
    Process(i32),
    Script(i32),
}

pub enum Note {
    /// A call, and the running process that it polls, if any.
    Started(Event, Option<Running>),
    /// A result, and the process that it left running, if any.
    Output(Option<Time>, Outcome, Option<Running>),
    /// The interface's account of a command or patch, for which there may have been no call of its own.
    Finished(Option<Time>, Call, Outcome),
}

pub fn decode(item: Json, time: Option<Time>, needs: &Needs) -> Option<Note> {
    let call = Id::of(item.any(&["call_id", "id"]).text());
    let (name, started) = (item.get("name").text(), |body, process| Note::Started(Event::at(time, body), process));
    let made = |tool: &str, action, size| Call { call, tool: tool.into(), action, size };
    Some(match item.get("type").text() {
        "function_call" => Parser::parse(item.get("arguments").text().as_bytes(), |input| {
            let process = match name {
                "write_stdin" => input.get("session_id").integer().map(|id| Running::Process(id as i32)),
                "wait" => input.get("cell_id").text().parse().ok().map(Running::Script),
                _ => None,
            };
            started(tools::call(call, name, input, needs), process)
        })?,
        "local_shell_call" => started(tools::call(call, "local_shell", item.get("action"), needs), None),
        "custom_tool_call" if name == "exec" => {
            let source = item.get("input");
            let polled = source.text().split_once("write_stdin(").and_then(|(_, arguments)| process_in(arguments));
            started(Body::Call(made(name, script(source.text(), needs), source.size())), polled)
        }
        "custom_tool_call" => started(tools::call(call, name, item.get("input"), needs), None),
        "function_call_output" | "custom_tool_call_output" => output(call, item.get("output").joined_text(), time),
        "patch_apply_end" | "FileChange" => {
            let edits: Vec<Edit> = item.get("changes").entries().map(|(path, change)| edit(path, change)).collect();
            let status =
                Status::from_success(item.get("success").as_bool().unwrap_or(item.get("status").text() == "completed"));
            let named = edits.iter().map(|edit| Edit::of(&edit.path, edit.kind)).collect();
            Note::Finished(
                time,
                made("apply_patch", Action::Edit { edits: named }, 0),
                Outcome { call, status, edits, ..Outcome::default() },
            )
        }
        "CommandExecution" => {
            let exit_code = item.get("exit_code").integer().map(|code| code as i32);
            let status = exit_code.map_or(Status::Unknown, |code| Status::from_success(code == 0));
            let outcome = Outcome {
                call,
                status,
                exit_code,
                output: item.get("aggregated_output").text().into(),
                ..Outcome::default()
            };
            Note::Finished(
                time,
                made("shell", tools::shell(tools::command_line(item.get("command")), needs), 0),
                outcome,
            )
        }
        _ => return None,
    })
}

/// The shell commands that a JavaScript `exec` call spells out.
fn script(source: &str, needs: &Needs) -> Action {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"cmd"?: *("(?:[^"\\]|\\.)*")"#).unwrap());
    let literals = needs.commands.then(|| COMMAND.captures_iter(source)).into_iter().flatten();
    let commands: Vec<String> = literals.filter_map(|found| serde_json::from_str(&found[1]).ok()).collect();
    if commands.is_empty() {
        Action::Other { summary: needs.keep(source) }
    } else {
        Action::Shell { command: commands.join("\n") }
    }
}

fn output(call: Id, text: String, time: Option<Time>) -> Note {
    let wrapped = text.starts_with('{').then(|| {
        Parser::parse(text.as_bytes(), |wrapper| {
            Some((wrapper.get("output").as_str()?.to_owned(), wrapper.at(&["metadata", "exit_code"]).integer()? as i32))
        })?
    });
    // Only the header above the output is Codex's own text.
    let (header, body) = text.split_once("Output:\n").unwrap_or((text.lines().next().unwrap_or_default(), &text));
    let code =
        || ["Exit code: ", "Process exited with code "].iter().find_map(|label| tools::number_after(header, label));
    let (output, exit_code) =
        wrapped.flatten().map_or_else(|| (body.into(), code()), |(output, code)| (output, Some(code)));
    let status = match exit_code {
        Some(code) => Status::from_success(code == 0),
        None if header.contains("rejected by user") => Status::Rejected,
        None if header.contains("verification failed") || header.starts_with("Script failed") => Status::Failed,
        None if header.starts_with("Success") => Status::Ok,
        None => Status::Unknown,
    };
    let outcome = Outcome { call, status, exit_code, output, size: text.len() as u32, ..Outcome::default() };
    let process = tools::number_after(header, "Process running with session ID ").map(Running::Process);
    let script = || tools::number_after(header, "Script running with cell ID ").map(Running::Script);
    let printed = || header.starts_with("Script completed").then(|| process_in(body))?;
    Note::Output(time, outcome, process.or_else(script).or_else(printed))
}

/// The process that a script names, or prints in a form of its own choosing.
fn process_in(text: &str) -> Option<Running> {
    static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?:session_id|SESSION_ID)"?[:= ]+([0-9]+)"#).unwrap());
    ID.captures(text)?[1].parse().ok().map(Running::Process)
}

fn edit(path: &str, change: Json) -> Edit {
    let content = change.get("content").as_str().map(String::from);
    match change.get("type").text() {
        "add" => Edit { after: content, ..Edit::of(path, EditKind::Create) },
        "delete" => Edit { before: content, ..Edit::of(path, EditKind::Delete) },
        _ => {
            let diff = change.get("unified_diff").text();
            let hunks = patch::unified(diff.split("\n\nMoved to: ").next().unwrap_or(diff));
            Edit { hunks, moved_to: change.get("move_path").string(), ..Edit::of(path, EditKind::Update) }
        }
    }
}

#[derive(Default)]
pub struct Calls {
    /// The file gives its own account of each command that a script runs.
    pub paginated: bool,
    made: HashSet<Id>,
    /// The call that started each running process, and the one that each poll is about.
    running: HashMap<Running, Id>,
    polls: HashMap<Id, Id>,
}

impl Calls {
    pub fn settle(&mut self, note: Note, out: &mut Out) {
        match note {
            Note::Started(mut event, process) => {
                if let Body::Call(call) = &mut event.body {
                    self.made.insert(call.call);
                    if let Some(&original) = process.and_then(|process| self.running.get(&process)) {
                        self.polls.insert(call.call, original);
                        out.await_result(call.call);
                    }
                    if let (Action::Shell { command }, true) = (&call.action, self.paginated && call.tool == "exec") {
                        call.action = Action::Other { summary: command.clone() };
                    }
                }
                out.emit(event);
            }
            Note::Output(time, outcome, process) => {
                let polled = self.polls.remove(&outcome.call);
                if let Some(call) = polled {
                    out.await_result(call);
                    // Each poll's share of the output is a record of its own.
                    let id = outcome.call.and("polled").within(Id::of(&out.session.id));
                    out.emit(Event {
                        id,
                        ..Event::at(time, Body::Result(Outcome { call, size: 0, ..outcome.clone() }))
                    });
                }
                if let Some(process) = process.filter(|_| out.awaits(outcome.call)) {
                    self.running.insert(process, polled.unwrap_or(outcome.call));
                }
                out.emit(Event::at(time, Body::Result(outcome)));
            }
            Note::Finished(time, call, mut outcome) => {
                if self.made.insert(call.call) {
                    out.emit(Event::at(time, Body::Call(call)));
                } else {
                    outcome.output.clear();
                }
                out.emit(Event::at(time, Body::Result(outcome)));
            }
        }
    }
}
