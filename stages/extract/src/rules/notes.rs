//! Notes, as opposed to a chat: text that a person wrote down to be followed.

use super::clauses;
use super::rows::RuleFinder;
use std::sync::Arc;
use stillroom_model::{Id, Pattern, Section, Speaker, Statement, Subject};

/// With `structured`, each line under a known heading is a fact. Otherwise the lines that read as rules are.
pub fn statements_in_notes(
    finder: &RuleFinder,
    notes: &str,
    structured: bool,
    speaker: &Arc<Speaker>,
) -> Vec<Statement> {
    let (mut statements, mut section, mut fenced) = (Vec::new(), None, false);
    let mut state = |text: &str, section, score| {
        let subject = Subject { key: format!("note:{}", text.to_lowercase()), section, ..Subject::default() };
        let pattern = if section == Section::Stack { Pattern::StackMention } else { Pattern::ExplicitInstruction };
        let (order, subject) = (statements.len() as u32, Some(Arc::new(subject)));
        statements.push(Statement {
            text: text.into(),
            pattern,
            score,
            subject,
            order,
            prompt: Id::of(text),
            speaker: speaker.clone(),
            ..Statement::default()
        });
    };
    if !structured {
        for clause in clauses::cut(notes) {
            let judgement = finder.catalogue().judge(&clause.text, 0.0);
            if let Some(text) =
                super::own_words::as_instruction(&clause.text).filter(|_| judgement.lasting || judgement.score >= 0.6)
            {
                let section = judgement
                    .about
                    .first()
                    .map_or(Section::Preferences, |&about| finder.catalogue().subject(about).section);
                state(&text, section, judgement.score);
            }
        }
        return statements;
    }
    for line in
        notes.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric) || line.starts_with("```"))
    {
        fenced ^= line.starts_with("```");
        let title = line.trim_matches(['#', '*', ':', ' ']).to_lowercase();
        let is_label = line.ends_with(':') || line.starts_with("**") && line.ends_with("**");
        if line.starts_with("```") {
            continue;
        } else if !fenced && line.starts_with('#') {
            section = section_titled(&title).or(section.filter(|_| line.starts_with("###")));
        } else if let Some(named) = section_titled(&title).filter(|_| is_label && title.len() < 24) {
            section = Some(named);
        } else if let Some(section) = section {
            state(super::list_item(line).unwrap_or(line), section, 1.0);
        }
    }
    statements
}

fn section_titled(title: &str) -> Option<Section> {
    let names = [
        (Section::Stack, "stack tech tool dependenc"),
        (Section::Commands, "command script"),
        (Section::Workflow, "workflow process git test deploy"),
        (Section::Preferences, "rule preference convention style guideline instruction standard"),
        (Section::Context, "context about overview architecture background note"),
    ];
    let is_named = |starts: &str| starts.split(' ').any(|start| title.split(' ').any(|word| word.starts_with(start)));
    names.into_iter().find(|(_, starts)| is_named(starts)).map(|(section, _)| section)
}
