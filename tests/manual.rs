//! The manual says what the binary does.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use support::Sandbox;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn fenced(text: &str, language: &str) -> Vec<String> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(&format!("{language}\n")).map(String::from))
        .collect()
}

#[test]
fn generated_pages_are_current() {
    let schemas =
        ["events", "story", "tale"].map(|name| (format!("schema {name}"), format!("docs/schemas/{name}.json")));
    for (command, path) in schemas.into_iter().chain([("manual".into(), "docs/commands.md".into())]) {
        let is_current = Sandbox::new().run(&command) == fs::read_to_string(in_repository(&path)).unwrap();
        assert!(is_current, "run `distill {command} > {path}`");
    }
}

#[test]
fn the_readme_shows_real_output_and_its_commands_run() {
    let (readme, sandbox) = (fs::read_to_string(in_repository("README.md")).unwrap(), Sandbox::new());
    let sample = shlex::try_quote(in_repository("fixtures/sample").to_str().unwrap()).unwrap().into_owned();
    let run = |line: &str| sandbox.run(&line.strip_prefix("distill ").unwrap().replace("fixtures/sample", &sample));
    assert_eq!(run("distill --project fixtures/sample"), fenced(&readme, "markdown")[0]);
    let outputs: Vec<String> = fenced(&readme, "sh").concat().lines().map(run).collect();
    assert!(outputs.len() > 5 && sandbox.path("target/sample/CLAUDE.md").exists());
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = in_repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let link = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    for page in pages.filter(|page| page.is_file()).chain([in_repository("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: regex::Match| {
                let slug = |line: &str| {
                    line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['\'', ',', '`'], "")
                };
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has_heading), "{}: {}", page.display(), &found[0]);
        }
    }
}
