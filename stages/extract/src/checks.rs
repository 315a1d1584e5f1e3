//! Builds, tests and linters: which commands are checks, and what counts as evidence that one passed.

use crate::shell::{self, Step};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;
use stillroom_model::text::without_colours;
use stillroom_model::{Outcome, Status};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Build,
    Test,
    Lint,
    Format,
    Typecheck,
}

impl Purpose {
    pub fn label(self) -> &'static str {
        ["Build", "Test", "Lint", "Format", "Type-check"][self as usize]
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Check {
    pub purpose: Purpose,
    pub command: String,
    /// The folder that an earlier `cd` on the line chose.
    pub folder: Option<String>,
    pub has_variables: bool,
    /// A successful line means that this step succeeded: nothing after it can hide its status.
    owns_success: bool,
    /// A failed line means that this step failed.
    owns_failure: bool,
}

pub fn is_check(line: &str) -> bool {
    shell::steps(line).iter().any(|step| purpose(step).is_some())
}

pub fn checks(steps: &[Step]) -> Vec<Check> {
    let pipes_fail = steps.iter().any(|step| step.words.contains(&"pipefail"));
    let is_trivial = |step: &Step| {
        matches!(step.program(), "cd" | "echo" | "export" | "source" | "set" | "tail" | "head" | "tee" | "Set-Location")
    };
    let check = |(index, step): (usize, &Step)| {
        let purpose = purpose(step)?;
        let (before, after) = (&steps[..index], &steps[index + 1..]);
        let owns_success =
            steps[index..].iter().all(|step| matches!(step.then, "&&" | "") || step.then == "|" && pipes_fail)
                && before.last().is_none_or(|step| step.then != "||");
        let chained = before.iter().rev().take_while(|step| step.then == "&&");
        Some(Check {
            purpose,
            command: step.words.join(" "),
            folder: before.iter().rfind(|step| step.program() == "cd").map(|step| step.word(1).into()),
            has_variables: step.has_variables,
            owns_success,
            owns_failure: owns_success && chained.chain(after).all(is_trivial),
        })
    };
    steps.iter().enumerate().filter_map(check).collect()
}

impl Check {
    /// Only the tool's own summary or an exit status that nothing masked decides.
    pub fn passed(&self, outcome: &Outcome) -> Option<bool> {
        let by_status = match outcome.status {
            Status::Rejected => return None,
            Status::Ok if self.owns_success => Some(true),
            // A refusal or a time-out is flagged as an error too, but has no exit code.
            Status::Failed if self.owns_failure && outcome.exit_code.is_some() => Some(false),
            _ => None,
        };
        match (by_status, self.purpose) {
            (Some(false), _) => Some(false),
            (_, Purpose::Test) => test_summary(&outcome.output).map_or(by_status, |passed| match passed {
                _ if says_nothing_ran(&outcome.output) => None,
                true if outcome.status == Status::Failed && self.owns_success => None,
                passed => Some(passed),
            }),
            (None, Purpose::Build) => {
                ["Build succeeded", "BUILD SUCCESS", "Finished `", "✓ built in", "Compiled successfully"]
                    .iter()
                    .any(|line| outcome.output.contains(line))
                    .then_some(true)
            }
            _ => by_status,
        }
    }
}

fn says_nothing_ran(output: &str) -> bool {
    let is_empty_run = |line: &str| line.contains("[no tests to run]") || line.contains("ok. 0 passed");
    let mut summaries =
        output.lines().filter(|line| line.starts_with("ok ") || line.starts_with("test result:")).peekable();
    summaries.peek().is_some() && !output.contains("FAIL") && summaries.all(is_empty_run)
}

/// What a test runner's own summary lines say. One failure outweighs any passes.
pub fn test_summary(output: &str) -> Option<bool> {
    deciding_line(output).map(|(passed, _)| passed)
}

/// The first line in which a test runner reports a failure.
pub fn failure_line(output: &str) -> Option<String> {
    deciding_line(output).filter(|(passed, _)| !passed).map(|(_, line)| line)
}

fn deciding_line(output: &str) -> Option<(bool, String)> {
    const FAILED: &str = r"^(?:FAIL\b|--- FAIL|FAILED\b|Failed!|BUILD FAIL|test result: FAILED|error: test failed|not ok |FAILURES!|Test Run Failed)|^(?:=+|Tests?:?|Test (?:Files|Suites:?|summary:)|Summary|DONE|[0-9]+)\s(?:.*\s)?(?:[1-9][0-9]* (?:failed|failures?|errors?)\b|(?:[Ff]ailed|Failures): +[1-9])|^[1-9][0-9]* (?:fail(?:ed|ing)?)\b|^(?:#|\xe2\x84\xb9) fail [1-9]|^Tests run: .*(?:Failures|Errors): [1-9]";
    const PASSED: &str = r"^(?:PASS$|ok [0-9]+ |ok\s+\S+\s+(?:[0-9.]+s|\(cached\))|OK(?: \(.*\))?$|Passed!|test result: ok|Test Run Successful|All tests passed|DONE [0-9]+ tests)|^(?:=+|Tests?:?|Summary)\s(?:.*\s)?[1-9][0-9]* passed|^[1-9][0-9]* pass(?:ed|ing)?\b|^[1-9][0-9]* (?:examples?|(?:doc)?tests?|propert(?:y|ies)|runs), .*0 failures|^(?:#|\xe2\x84\xb9) fail 0|^Test summary: .*failed: 0|^Tests run: .*Failures: 0, Errors: 0";
    static LINES: LazyLock<[regex::bytes::Regex; 2]> = LazyLock::new(|| {
        [FAILED, PASSED].map(|pattern| regex::bytes::RegexBuilder::new(pattern).unicode(false).build().unwrap())
    });
    let mut verdict = None;
    for line in without_colours(output).lines() {
        // Task runners put the task's name in front of each line.
        let line = line
            .trim_ascii()
            .strip_prefix('[')
            .and_then(|rest| rest.split_once("] "))
            .map_or(line, |(_, rest)| rest)
            .trim();
        if LINES[0].is_match(line.as_bytes()) {
            return Some((false, stillroom_model::text::one_line(line, 300)));
        }
        verdict = verdict.or_else(|| LINES[1].is_match(line.as_bytes()).then(|| (true, line.into())));
    }
    verdict
}

/// The program that does the work, and its operands, with launchers such as `npx` and `uv run` peeled off.
pub fn invocation<'a>(step: &Step<'a>) -> (&'a str, Vec<&'a str>) {
    let (program, mut operands) = (step.program(), step.operands().collect::<Vec<_>>());
    let skipped = match (program, operands.first().copied()) {
        ("npx" | "bunx" | "uvx" | "pnpx", Some(_)) => 0,
        ("python" | "python3" | "py", Some(_)) if step.word(1) == "-m" => 0,
        ("uv" | "poetry" | "pipenv" | "pdm", Some("run")) | ("bundle" | "pnpm" | "mise", Some("exec")) => 1,
        _ => return (program, operands),
    };
    let inner: Vec<&str> = operands.drain(..).skip(skipped).skip_while(|word| word.starts_with("python")).collect();
    inner.split_first().map_or((program, Vec::new()), |(program, rest)| (program, rest.into()))
}

pub fn purpose(step: &Step) -> Option<Purpose> {
    let only_asks = |word: &&str| matches!(*word, "--help" | "--version" | "--list" | "--collect-only" | "--no-run");
    if matches!(step.word(0), "git" | "gh" | "cd" | "ls" | "cat" | "grep" | "echo" | "head" | "tail")
        || step.words.iter().any(only_asks)
    {
        return None;
    }
    let (program, operands) = invocation(step);
    let task = match program {
        "npm" | "pnpm" | "yarn" | "bun" | "deno" | "mise" | "just" | "make" | "task" | "turbo" | "nx" | "rake"
        | "composer" | "cargo" | "go" | "dotnet" | "mvn" | "mvnw" | "gradle" | "gradlew" | "swift" | "mix" | "zig"
        | "bazel" | "flutter" | "dart" | "sbt" | "rails" | "ng" | "next" | "vite" | "hatch" | "cabal" | "stack"
        | "xcodebuild" | "playwright" | "ruff" | "biome" | "cypress" => {
            let is_filtered =
                step.words.iter().any(|word| matches!(*word, "--filter" | "-F" | "-C" | "--prefix" | "--dir"));
            let runs_scripts = !matches!(program, "cargo" | "go" | "dotnet" | "swift");
            let mut names = operands.iter().skip(usize::from(is_filtered && runs_scripts));
            *names
                .find(|name| !(runs_scripts && matches!(**name, "run" | "task" | "clean")))
                .unwrap_or(if program == "make" { &"build" } else { &"" })
        }
        "node" if step.word(1) == "--test" => "test",
        "python" | "python3" | "php" if operands.get(1) == Some(&"test") => "test",
        "cmake" if step.word(1) == "--build" => "build",
        "pytest" | "unittest" | "jest" | "vitest" | "mocha" | "rspec" | "phpunit" | "pest" | "ctest" | "tox"
        | "gotestsum" | "bats" | "Invoke-Pester" => "test",
        "eslint" | "golangci-lint" | "flake8" | "pylint" | "rubocop" | "shellcheck" | "oxlint" | "swiftlint"
        | "staticcheck" => "lint",
        "prettier" | "gofmt" | "black" | "rustfmt" | "gofumpt" | "clang-format" => "format",
        "tsc" | "vue-tsc" | "mypy" | "pyright" | "basedpyright" | "phpstan" => "typecheck",
        _ if step.word(0).contains('/') && program.ends_with(".sh") => {
            program.trim_start_matches("run").trim_start_matches(['-', '_'])
        }
        _ => return None,
    };
    Some(match task.split([':', '-', '_', '.']).next()? {
        "check" if program == "cargo" || task.contains("type") => Purpose::Typecheck,
        "test" | "tests" | "nextest" | "spec" | "e2e" | "vitest" | "jest" => Purpose::Test,
        "build" | "compile" | "assemble" | "assembleDebug" => Purpose::Build,
        "lint" | "clippy" | "vet" | "check" | "analyze" | "eslint" | "credo" => Purpose::Lint,
        "fmt" | "format" | "prettier" => Purpose::Format,
        "typecheck" | "type" | "tsc" => Purpose::Typecheck,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(line: &str, exit_code: i32, output: &str) -> Option<bool> {
        let status = Status::from_success(exit_code == 0);
        let outcome = Outcome { status, exit_code: Some(exit_code), output: output.into(), ..Outcome::default() };
        checks(&shell::steps(line)).last().unwrap().passed(&outcome)
    }

    #[test]
    fn a_masked_status_decides_nothing() {
        assert_eq!(passed("pytest -q", 0, ""), Some(true));
        assert_eq!(passed("cd api && pytest -q", 1, ""), Some(false));
        assert_eq!(passed("pytest -q | tail -3", 0, "....."), None);
        assert_eq!(passed("pytest -q || true", 0, ""), None);
        assert_eq!(passed("make lint && make test", 2, ""), None);
    }

    #[test]
    fn a_summary_decides_behind_a_pipe() {
        for output in [
            "== 1 failed, 9 passed in 2s ==",
            "ok  \ta/b\t0.1s\nFAIL\ta/c",
            "Tests  2 failed | 8 passed (10)",
            "test result: FAILED. 1 passed; 1 failed",
        ] {
            assert_eq!(passed("make test | tail", 0, output), Some(false), "{output}");
        }
        for output in [
            "9 passed in 0.3s",
            "2 doctests, 30 tests, 0 failures",
            "ok  \ta/b\t(cached)",
            "\x1b[1mTests:\x1b[0m 4 passed, 4 total",
            "Passed!  - Failed:     0, Passed:    12",
        ] {
            assert_eq!(passed("make test | tail", 0, output), Some(true), "{output}");
        }
        assert_eq!(passed("go test -run Nope ./...", 0, "ok  \ta/b\t0.1s [no tests to run]"), None);
    }

    #[test]
    fn mentioning_a_runner_is_not_running_it() {
        assert!(
            !is_check("git commit -m 'make test; npm test'")
                && !is_check("grep -r pytest .")
                && !is_check("npm install jest")
        );
    }
}
