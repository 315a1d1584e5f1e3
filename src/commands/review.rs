//! `distill review`: a person's or an agent's decisions on the candidates.

use super::rules::{DEFAULT_FILE, summary, with_evidence};
use crate::output::{self, DIM, ask, note};
use crate::scope::{self, Scope};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use std::path::{Path, PathBuf};
use stillroom::History;
use stillroom::instruction_file::InstructionFile;
use stillroom::model::{Fact, Id};
use stillroom::render::instructions::{Decision, Plan};
use stillroom::rules::{Distiller, Merging};

/// Candidates with less confidence are nearly all one-off tasks.
const WORTH_ASKING: f64 = 0.2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file that keeps the rules and remembers the decisions
    #[arg(long, short, value_name = "FILE", default_value = DEFAULT_FILE)]
    out: PathBuf,
    /// How many candidates to go through
    #[arg(long, value_name = "N", default_value_t = 40)]
    top: usize,
    /// Print the shortlist as JSON for an agent to judge, and write nothing
    #[arg(long, conflicts_with = "apply")]
    json: bool,
    /// Take decisions from a JSON list of {id, decision: accept|reject, text?}; `-` is stdin
    #[arg(long, value_name = "FILE")]
    apply: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Deserialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
enum Verdict {
    Accept { id: Id, text: Option<String> },
    Reject { id: Id },
}

pub fn run(arguments: Arguments) -> Result<()> {
    let history = scope::open(arguments.scope.selection()?)?;
    let (_, before) = plan(&history, &arguments.out, Vec::new())?;
    arguments.scope.reading.report(&history);
    let rules = before.facts.iter().filter(|fact| fact.pattern.is_rule() && !fact.reversed);
    if arguments.json {
        let entry = |fact: &Fact| {
            let quotes: Vec<&str> = fact.evidence.iter().take(3).map(|evidence| &*evidence.quote).collect();
            json!({ "id": fact.id, "text": fact.text, "accepted": fact.accepted, "sessions": fact.session_count, "quotes": quotes }).to_string()
        };
        return output::write(
            None,
            &format!("[\n{}\n]\n", rules.take(arguments.top).map(entry).collect::<Vec<_>>().join(",\n")),
        );
    }
    let mut decisions = match &arguments.apply {
        Some(path) => {
            read_decisions(path, &before.facts).with_context(|| format!("cannot apply {}", path.display()))?
        }
        None => {
            let mut open: Vec<&Fact> = rules.filter(|fact| !fact.accepted && fact.confidence >= WORTH_ASKING).collect();
            open.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
            open.truncate(arguments.top);
            interview(&open)?
        }
    };
    if decisions.is_empty() {
        note(if before.facts.is_empty() {
            "There are no candidates; `distill sessions` shows what was read."
        } else {
            "No decisions, so nothing was written."
        });
        return Ok(());
    }
    for (_, decision) in &mut decisions {
        if let Decision::Accept(Some(text)) = decision {
            *text = history.scan.redactor.text(text).into_owned();
        }
    }
    // Planned afresh, because the file may have changed while the person was thinking.
    let (file, after) = plan(&history, &arguments.out, decisions)?;
    note(summary(&file, &after, file.save(&after)?));
    Ok(())
}

fn plan(history: &History, path: &Path, decisions: Vec<(Id, Decision)>) -> Result<(InstructionFile, Plan)> {
    let (path, environment) = (path.to_owned(), history.environment.clone());
    let plans = Distiller::new(history)?
        .plans(move |_| InstructionFile::open(&path, &environment), Merging { decisions, ..Merging::default() })?;
    plans.into_iter().next().context("no plan was made")
}

fn interview(candidates: &[&Fact]) -> Result<Vec<(Id, Decision)>> {
    let mut decisions = Vec::new();
    for (index, fact) in candidates.iter().enumerate() {
        note(format_args!("\n{DIM}{}/{}{DIM:#} {}", index + 1, candidates.len(), with_evidence(fact, 3).trim_end()));
        let decision = loop {
            match ask("[a]ccept  [e]dit  [r]eject  [s]kip  [q]uit and save: ")?
                .unwrap_or("q".into())
                .to_lowercase()
                .chars()
                .next()
            {
                Some('a' | 'y') => break Some(Decision::Accept(None)),
                Some('r' | 'n') => break Some(Decision::Reject),
                Some('e') => {
                    break ask("Your wording: ")?
                        .filter(|text| !text.is_empty())
                        .map(|text| Decision::Accept(Some(text)));
                }
                Some('s') | None => break None,
                Some('q') => return Ok(decisions),
                Some(_) => {}
            }
        };
        decisions.extend(decision.map(|decision| (fact.id, decision)));
    }
    Ok(decisions)
}

fn read_decisions(path: &Path, facts: &[Fact]) -> Result<Vec<(Id, Decision)>> {
    let text = crate::stdin::text_of(path)?;
    let decision = |verdict| {
        let (id, decision) = match verdict {
            Verdict::Accept { id, text } => (id, Decision::Accept(text.filter(|text| !text.trim().is_empty()))),
            Verdict::Reject { id } => (id, Decision::Reject),
        };
        ensure!(
            facts.iter().any(|fact| fact.id == id),
            "no candidate has the id {id}; list them again with `distill review --json`"
        );
        Ok((id, decision))
    };
    serde_json::from_str::<Vec<Verdict>>(&text)?.into_iter().map(decision).collect()
}
