//! Changes that commands made, which transcripts do not record but git can show.

use super::format::{Author, Command};
use super::turns::Teller;
use crate::checks::Purpose;
use crate::shell::{self, Step};
use foldhash::HashMap;
use stillroom_model::text::{file_name, one_line, plural};
use stillroom_model::{Edit, EditKind, Status, Time};

/// A file written this long after a command began is no longer taken to be its work.
const LONGEST_COMMAND: i64 = 10 * Time::MINUTE;

/// Read-only access to the session's folder as it is now. Everything it returns is redacted.
pub trait Repository {
    fn read(&self, path: &str) -> Option<String>;

    /// What changed between two times, or `None` without git. Paths for which `is_known` holds are left out.
    fn changes(&self, from: Time, to: Time, is_known: &dyn Fn(&str) -> bool) -> Option<Vec<ShellChange>>;
}

pub struct ShellChange {
    pub edit: Edit,
    /// When the file was written, if that is still known.
    pub time: Option<Time>,
}

/// Whether a step writes the files that it names.
fn writes_named(step: &Step) -> bool {
    let has = |flags: &[&str]| step.words.iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)));
    !step.writes.is_empty()
        || matches!(
            step.program(),
            "rm" | "mv" | "cp" | "touch" | "tee" | "patch" | "Remove-Item" | "Set-Content" | "Move-Item"
        )
        || matches!(step.program(), "sed" | "perl") && has(&["-i", "-pi", "--in-place"])
        || step.program() == "git" && matches!(step.word(1), "mv" | "rm" | "apply")
}

/// Whether a step may write files that it does not name.
fn may_write(step: &Step) -> bool {
    let only_looks = "cd ls cat head tail grep rg find echo printf pwd wc git gh diff which sort uniq tree stat sleep jq awk sed nl file test true";
    writes_named(step) || !only_looks.split(' ').any(|program| program == step.program())
}

/// Applies a plain `rm` or `mv` to files that the session had changed, which takes no git to know.
pub fn follow_removals(teller: &mut Teller, steps: &[Step], turn: usize, at: u32) {
    let mut folder = String::new();
    for step in steps {
        let is_git = step.program() == "git" && !step.words.contains(&"--cached");
        let place =
            |path: &str| teller.place(&if path.starts_with('/') { path.into() } else { format!("{folder}{path}") }).0;
        let operands: Vec<String> =
            step.operands().skip(usize::from(is_git)).map(|path| place(path).trim_end_matches('/').into()).collect();
        let is_within = |path: &str, named: &String| {
            path.strip_prefix(named).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let present = teller.files.iter().filter(|(_, file)| !file.history.is_deleted).map(|(path, _)| path);
        let edits: Vec<Edit> = match (if is_git { step.word(1) } else { step.program() }, &operands[..]) {
            ("cd", _) => {
                folder = format!(
                    "{}/",
                    if step.word(1).starts_with('/') {
                        step.word(1).into()
                    } else {
                        format!("{folder}{}", step.word(1))
                    }
                );
                continue;
            }
            ("rm", named) => present
                .filter(|path| named.iter().any(|named| is_within(path, named)))
                .map(|path| Edit::of(path, EditKind::Delete))
                .collect(),
            ("mv", [from, to]) if file_name(to).contains('.') => present
                .filter(|path| *path == from)
                .map(|path| Edit { moved_to: Some(to.clone()), ..Edit::of(path, EditKind::Update) })
                .collect(),
            _ => continue,
        };
        edits.iter().for_each(|edit| teller.edit(edit, turn, at, Author::Shell));
    }
}

/// Credits what git shows to the turns that explain it, and names what could not be recovered.
pub fn recover(teller: &mut Teller, span: Option<(Time, Time)>, repository: Option<&dyn Repository>) -> Vec<String> {
    let all = teller
        .turns
        .iter()
        .enumerate()
        .flat_map(|(turn, each)| each.commands.iter().map(move |command| (turn, command.clone())));
    let commands: Vec<(usize, Command)> = all.filter(|(_, command)| command.status != Status::Rejected).collect();
    let steps: Vec<Vec<Step>> = commands.iter().map(|(_, command)| shell::steps(&command.command)).collect();
    let writers: Vec<usize> = (0..commands.len()).filter(|&at| steps[at].iter().any(may_write)).collect();
    let Some(&first_writer) = writers.first() else { return Vec::new() };
    let last_edits: HashMap<String, u32> =
        teller.turns.iter().flat_map(|turn| &turn.edits).map(|edit| (edit.path.clone(), edit.step)).collect();
    // The last command that could have changed a file after the agent's own last edit to it.
    let rewriter = |path: &str| {
        let rewrites = |&&at: &&usize| {
            commands[at].1.purpose == Some(Purpose::Format)
                || commands[at].1.command.contains(file_name(path)) && steps[at].iter().any(writes_named)
        };
        writers.iter().rfind(rewrites).copied().filter(|&at| Some(&commands[at].1.step) > last_edits.get(path))
    };
    let is_known = |path: &str| last_edits.contains_key(path) && rewriter(path).is_none();
    let Some(changes) =
        repository.zip(span).and_then(|(repository, (from, to))| repository.changes(from, to, &is_known))
    else {
        let is_in_project = |step: &Step| {
            writes_named(step)
                && step
                    .writes
                    .iter()
                    .copied()
                    .chain(step.operands().last().filter(|_| step.writes.is_empty()))
                    .any(|path| teller.place(path).1)
        };
        let unseen: Vec<&Command> = writers
            .iter()
            .filter(|&&at| steps[at].iter().any(is_in_project) || commands[at].1.purpose == Some(Purpose::Format))
            .map(|&at| &commands[at].1)
            .collect();
        let describe = |first: &&Command| {
            format!(
                "Shell changes could not be recovered without the git repository: {} may have changed files, such as `{}`.",
                plural(unseen.len(), "command"),
                one_line(&first.command, 80)
            )
        };
        return unseen.first().map(describe).into_iter().collect();
    };
    let (mut unexplained, mut spots) = (Vec::new(), Vec::new());
    for ShellChange { edit, time } in changes {
        if let (Some(file), Some(at)) = (teller.files.get(&edit.path), rewriter(&edit.path)) {
            if !file.history.is_whole {
                spots.push(format!(
                    "{} may also have been changed by `{}`, which is not shown.",
                    edit.path,
                    one_line(&commands[at].1.command, 80)
                ));
            } else if edit.after.as_ref().is_some_and(|after| *after != file.history.text) {
                teller.edit(
                    &Edit { kind: EditKind::Update, before: None, ..edit },
                    commands[at].0,
                    commands[at].1.step,
                    Author::Shell,
                );
            }
            continue;
        }
        let name = file_name(&edit.path);
        let was_dirty = commands[..first_writer]
            .iter()
            .any(|(_, command)| command.command.contains("git status") && command.output.contains(name));
        let names_it = |&&at: &&usize| {
            commands[at].1.command.contains(name)
                && (steps[at].iter().any(writes_named) || commands[at].1.purpose != Some(Purpose::Test))
        };
        let was_running = |&&at: &&usize| {
            commands[at]
                .1
                .time
                .zip(time)
                .is_some_and(|(start, written)| (-2000..LONGEST_COMMAND).contains(&(written.0 - start.0)))
        };
        let rewrites_many = |&&at: &&usize| {
            time.is_none()
                && (commands[at].1.purpose == Some(Purpose::Format)
                    || name.contains("lock") && commands[at].1.command.contains(" add "))
        };
        match writers
            .iter()
            .rfind(names_it)
            .or_else(|| writers.iter().rfind(was_running))
            .or_else(|| writers.iter().rfind(rewrites_many))
        {
            _ if was_dirty => {}
            Some(&at) => teller.edit(&edit, commands[at].0, commands[at].1.step, Author::Shell),
            None => unexplained.extend(time.is_some().then(|| teller.place(&edit.path).0)),
        }
    }
    let listed = (!unexplained.is_empty()).then(|| one_line(&unexplained.join(", "), 200));
    listed
        .map(|paths| format!("Changed during the session, but no command explains it, so left out: {paths}."))
        .into_iter()
        .chain(spots)
        .collect()
}
