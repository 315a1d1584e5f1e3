//! What each agent's tool calls mean. The names differ; the work is the same.

use crate::patch;
use stillroom_model::text::file_name;
use stillroom_model::{Action, Body, Call, Edit, EditKind, Id, Needs, Outcome, Replacement, Status, Todo};
use stillroom_read::Json;

const PATH: &[&str] = &["file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Shell,
    Replace,
    Write,
    Delete,
    Patch,
    Other,
}

pub fn kind(tool: &[u8]) -> Kind {
    match tool {
        b"Bash" | b"bash" | b"Shell" | b"shell" | b"PowerShell" | b"powershell" | b"shell_command"
        | b"exec_command" | b"run_shell_command" | b"run_terminal_cmd" | b"local_shell" => Kind::Shell,
        b"Edit" | b"edit" | b"MultiEdit" | b"multiedit" | b"NotebookEdit" | b"StrReplace" | b"replace" => Kind::Replace,
        b"Write" | b"write" | b"write_file" | b"create" => Kind::Write,
        b"Delete" => Kind::Delete,
        b"apply_patch" | b"ApplyPatch" | b"patch" => Kind::Patch,
        _ => Kind::Other,
    }
}

pub fn call(id: Id, tool: &str, input: Json, needs: &Needs) -> Body {
    Body::Call(Call { call: id, tool: tool.into(), action: action(tool, input, needs), size: input.size() })
}

pub fn outcome(call: Id, status: Status, output: String) -> Outcome {
    Outcome { call, status, size: output.len() as u32, output, ..Outcome::default() }
}

/// Like [`outcome`], but an exit code that follows one of `labels` in the output overrules `status`.
pub fn command_outcome(call: Id, status: Status, output: String, labels: &[&str]) -> Outcome {
    let exit_code = labels.iter().find_map(|label| number_after(&output[output.rfind(label)?..], label));
    Outcome { exit_code, ..outcome(call, exit_code.map_or(status, |code| Status::from_success(code == 0)), output) }
}

pub fn number_after(text: &str, label: &str) -> Option<i32> {
    let rest = text.split_once(label)?.1;
    rest.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}

fn action(tool: &str, input: Json, needs: &Needs) -> Action {
    let text = |keys: &[&str]| input.any(keys).text().to_owned();
    let edit = |kind| Edit::of(input.any(PATH).text(), kind);
    let edits = match kind(tool.as_bytes()) {
        Kind::Shell => return shell(command_line(input.any(&["command", "cmd"])), needs),
        Kind::Replace if needs.edits => vec![Edit { replacements: replacements(input), ..edit(EditKind::Update) }],
        Kind::Replace => vec![edit(EditKind::Update)],
        Kind::Write => {
            let after = needs.edits.then(|| text(&["content", "contents", "file_text"]));
            vec![Edit { after, ..edit(if tool == "create" { EditKind::Create } else { EditKind::Write }) }]
        }
        Kind::Delete => vec![edit(EditKind::Delete)],
        Kind::Patch => patch::envelope(input.as_str().unwrap_or(input.any(&["input", "patch", "patchText"]).text())),
        Kind::Other => {
            return match tool {
                "Read" | "read" | "read_file" | "ReadFile" | "view" => {
                    let range = input.any(&["offset", "start_line"]).count()
                        + input.get("view_range").items().map(Json::count).sum::<u64>();
                    Action::Read { path: text(PATH), part: Id(range << 20 ^ input.get("limit").count()) }
                }
                "Skill" | "skill" | "activate_skill" => Action::Skill { name: text(&["skill", "name", "command"]) },
                _ if !needs.text => Action::Other { summary: String::new() },
                "Grep" | "grep" | "Glob" | "glob" | "rg" | "WebSearch" | "web_search" | "google_web_search"
                | "grep_search" => Action::Search { query: text(&["pattern", "query", "search_term", "glob_pattern"]) },
                "WebFetch" | "webfetch" | "web_fetch" => Action::Fetch { url: text(&["url", "prompt"]) },
                "Task" | "task" | "Agent" | "spawn_agent" => {
                    Action::Delegate { task: text(&["description", "prompt", "message"]) }
                }
                "ExitPlanMode" | "exit_plan_mode" => Action::Plan { plan: text(&["plan"]) },
                "TodoWrite" | "todowrite" | "write_todos" | "update_plan" => {
                    let todo = |item: Json| Todo {
                        text: item.any(&["content", "step", "description"]).text().into(),
                        done: item.get("status").text() == "completed",
                    };
                    Action::Todos { todos: input.any(&["todos", "plan"]).items().map(todo).collect() }
                }
                _ => {
                    Action::Other { summary: input.entries().find_map(|(_, value)| value.string()).unwrap_or_default() }
                }
            };
        }
    };
    Action::Edit { edits }
}

/// A shell command, unless it only carries a patch.
pub fn shell(command: String, needs: &Needs) -> Action {
    let is_patch = needs.commands && command.contains("apply_patch") && command.contains("*** Begin Patch");
    if is_patch { Action::Edit { edits: patch::envelope(&command) } } else { Action::Shell { command } }
}

/// A command given as a string, or as arguments such as `["bash", "-lc", script]`.
pub fn command_line(command: Json) -> String {
    match command.items().map(Json::text).collect::<Vec<_>>()[..] {
        [] => command.text().into(),
        [program, "-c" | "-lc" | "-Command", script] if file_name(program).contains("sh") => script.into(),
        ref arguments => arguments.join(" "),
    }
}

/// The replacements in an edit tool's input or result.
pub fn replacements(input: Json) -> Vec<Replacement> {
    let one = |edit: Json| {
        Some(Replacement {
            old: edit.any(&["old_string", "oldString", "old_str", "oldText", "old_source"]).text().into(),
            new: edit.any(&["new_string", "newString", "new_str", "newText", "new_source"]).as_str()?.into(),
            all: edit.any(&["replace_all", "replaceAll", "allow_multiple"]).is_true(),
        })
    };
    input.get("edits").items().chain([input]).filter_map(one).collect()
}
