//! Runs the cases in the TOML files beside this one against the real binary. Each case has a sandbox of its own.
//!
//! In any text, `{{HOME}}`, `{{PROJECT}}` and `{{REPOSITORY}}` stand for those folders, and `{{SECRET}}` for a fake
//! access token.

#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use support::Sandbox;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    step: Vec<Step>,
}

/// Writes its files and sessions, runs its command, then checks what it expects.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    files: BTreeMap<String, String>,
    /// Files to write with zstd.
    compressed: BTreeMap<String, String>,
    /// SQL to run on each database. The connection stays open until the step ends, as a running agent's would.
    sql: BTreeMap<String, String>,
    sessions: Vec<Session>,
    /// Arguments for `distill`.
    run: Option<String>,
    /// A script for `sh -e`, with `distill` on its path.
    sh: Option<String>,
    stdin: String,
    env: BTreeMap<String, String>,
    exit: i32,
    /// Values in stdout's JSON, by pointer. A pointer that ends in `#` gives a length, and `/*/` maps over a list.
    json: BTreeMap<String, Value>,
    /// Text that `stdout`, `stderr` or the file of that name must hold, must not hold, or must equal.
    has: BTreeMap<String, Vec<String>>,
    lacks: BTreeMap<String, Vec<String>>,
    equals: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Session {
    date: String,
    prompts: Vec<String>,
    /// The folder that it ran in; by default the project.
    cwd: Option<String>,
}

fn main() {
    let mut files: Vec<_> =
        std::fs::read_dir(format!("{REPOSITORY}/tests/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    let mut trials = Vec::new();
    for file in files {
        let cases: Cases = toml::from_str(&std::fs::read_to_string(&file).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        for case in cases.case {
            let (name, needs_shell) = (
                format!("{}::{}", file.file_stem().unwrap().display(), case.name),
                case.step.iter().any(|step| step.sh.is_some()),
            );
            let run = move || {
                let sandbox = Sandbox::new();
                Ok(case.step.iter().enumerate().try_for_each(|(index, step)| {
                    step.take(&sandbox).map_err(|fault| format!("step {}: {fault}", index + 1))
                })?)
            };
            trials.push(Trial::test(name, run).with_ignored_flag(needs_shell && !cfg!(unix)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

impl Step {
    fn take(&self, sandbox: &Sandbox) -> Result<(), String> {
        let fill = |text: &str| {
            let places = [
                ("{{HOME}}", sandbox.home.to_str().unwrap()),
                ("{{PROJECT}}", sandbox.project.to_str().unwrap()),
                ("{{REPOSITORY}}", REPOSITORY),
            ];
            let text =
                places.iter().fold(text.to_owned(), |text, (name, path)| text.replace(name, &path.replace('\\', "/")));
            text.replace("{{SECRET}}", &["gh", "p_", &"k3Xq9Z".repeat(6)].concat())
        };
        self.files.iter().for_each(|(name, content)| drop(sandbox.write(&fill(name), fill(content))));
        for (name, content) in &self.compressed {
            sandbox.write(name, zstd::encode_all(fill(content).as_bytes(), 0).unwrap());
        }
        let connect = |(name, script): (&String, &String)| {
            std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
            let connection = rusqlite::Connection::open(sandbox.path(name)).unwrap();
            connection.execute_batch(&fill(script)).map(|()| connection).unwrap()
        };
        let _connections: Vec<_> = self.sql.iter().map(connect).collect();
        for (index, Session { date, prompts, cwd }) in self.sessions.iter().enumerate() {
            let folder = cwd.as_ref().map_or(sandbox.project.clone(), |cwd| sandbox.path(&fill(cwd)));
            sandbox.session(
                &format!("{date}-{index}"),
                &folder,
                date,
                &Vec::from_iter(prompts.iter().map(|prompt| fill(prompt))),
            );
        }
        let mut command = match (&self.run, &self.sh) {
            (Some(arguments), None) => sandbox.distill(&fill(arguments)),
            (None, Some(script)) => {
                let mut shell = sandbox.command("sh");
                shell.args(["-ec", &fill(script)]);
                shell
            }
            _ => return Err("a step has either `run` or `sh`".into()),
        };
        command.envs(self.env.iter().map(|(name, value)| (name, fill(value))));
        let output = support::output_with_input(command, fill(&self.stdin).into_bytes());
        let text = |name: &str| match name {
            "stdout" => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            "stderr" => Ok(String::from_utf8_lossy(&output.stderr).into_owned()),
            file => std::fs::read_to_string(sandbox.path(file)).map_err(|error| format!("{file}: {error}")),
        };
        let require = |holds: bool, fault: String| {
            if holds { Ok(()) } else { Err(format!("{fault}\nstderr: {}", text("stderr")?)) }
        };
        require(
            output.status.code() == Some(self.exit),
            format!("{}, not {}\nstdout: {:.2000}", output.status, self.exit, text("stdout")?),
        )?;
        for (pointer, expected) in &self.json {
            let found = select(
                &serde_json::from_slice(&output.stdout).map_err(|error| format!("stdout is not JSON: {error}"))?,
                pointer,
            );
            let is_close = found.as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-6);
            // TOML has no null.
            require(
                is_close
                    || found
                        == serde_json::from_str::<Value>(&fill(&expected.to_string()).replace("\"NULL\"", "null"))
                            .unwrap(),
                format!("{pointer} is {found}, not {expected}"),
            )?;
        }
        for (wanted, expectations) in [(true, &self.has), (false, &self.lacks)] {
            for (name, part) in expectations.iter().flat_map(|(name, parts)| parts.iter().map(move |part| (name, part)))
            {
                require(
                    text(name)?.contains(&fill(part)) == wanted,
                    format!("{name} {} {part:?}:\n{:.2000}", if wanted { "lacks" } else { "holds" }, text(name)?),
                )?;
            }
        }
        self.equals.iter().try_for_each(|(name, expected)| {
            require(text(name)? == fill(expected), format!("{name} is {:?}", text(name)?))
        })
    }
}

fn select(value: &Value, pointer: &str) -> Value {
    let at = |pointer: &str| value.pointer(pointer).cloned().unwrap_or_else(|| "MISSING".into());
    match (pointer.split_once("/*"), pointer.strip_suffix('#')) {
        (Some((list, rest)), _) => {
            at(list).as_array().map_or("MISSING".into(), |items| items.iter().map(|item| select(item, rest)).collect())
        }
        (None, Some(list)) => at(list).as_array().map_or("MISSING".into(), |items| items.len().into()),
        (None, None) => at(pointer),
    }
}
