//! The main job, wired: read → extract → cluster → rank → tokenise → render.

use crate::History;
use crate::instruction_file::InstructionFile;
use crate::settings::Settings;
use anyhow::{Result, bail};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use stillroom_exec::Program;
use stillroom_extract::rules::{self, RuleFinder};
use stillroom_flow::{BoxedStage, Pipeline, gather, stage};
use stillroom_model::{Census, Draft, Fact, Group, Id, Speaker, Statement};
use stillroom_rank::{Audience, Rank};
use stillroom_redact::Redactor;
use stillroom_render::instructions::{self, Decision, Plan};

pub struct Distiller<'a> {
    history: &'a History,
    finder: Arc<RuleFinder>,
    census: Arc<OnceLock<Census>>,
    pub audience: Audience,
    /// Notes to read instead of the transcripts, and whether their headings give each line's kind.
    pub notes: Option<(String, bool)>,
    pub after_extract: Vec<BoxedStage<Statement>>,
    pub after_cluster: Vec<BoxedStage<Group>>,
    pub after_rank: Vec<BoxedStage<Fact>>,
}

/// How facts are merged into a file.
#[derive(Default)]
pub struct Merging {
    pub budget: Option<usize>,
    /// Bring counts and wordings up to date.
    pub refresh: bool,
    pub decisions: Vec<(Id, Decision)>,
}

impl<'a> Distiller<'a> {
    pub fn new(history: &'a History) -> Result<Self> {
        let finder = Arc::new(RuleFinder::new(&history.settings.topics(), &history.settings.ignore)?);
        let audience = if history.scan.all_projects && !history.is_named {
            Audience::Project(history.project.name())
        } else {
            Audience::Everything
        };
        let (after_extract, after_cluster, after_rank) = Default::default();
        let mut distiller = Self {
            history,
            finder,
            census: Arc::default(),
            audience,
            notes: None,
            after_extract,
            after_cluster,
            after_rank,
        };
        history.settings.stages.iter().try_for_each(|stage| distiller.add_program(stage))?;
        Ok(distiller)
    }

    /// Inserts an external program, given as `NAME=COMMAND`, after the stage of that name.
    pub fn add_program(&mut self, stage: &str) -> Result<()> {
        let patience = Duration::from_secs(self.history.settings.stage_timeout);
        match stage.split_once('=') {
            Some(("extract", command)) => self.after_extract.push(Box::new(Program::new(command, patience))),
            Some(("cluster", command)) => self.after_cluster.push(Box::new(Program::new(command, patience))),
            Some(("rank", command)) => self.after_rank.push(Box::new(Program::new(command, patience))),
            _ => bail!("the stage `{stage}` should read extract=COMMAND, cluster=COMMAND or rank=COMMAND"),
        }
        Ok(())
    }

    /// The sessions that were read, known once the pipeline has run.
    pub fn census(&self) -> Arc<OnceLock<Census>> {
        self.census.clone()
    }

    /// Every candidate, best first.
    pub fn facts(self) -> Result<Vec<Fact>> {
        self.history.drain(self.ranked())
    }

    /// The next state of each project's file. Nothing is written.
    pub fn plans(
        self,
        open: impl Fn(&str) -> Result<InstructionFile> + Send + 'static,
        merging: Merging,
    ) -> Result<Vec<(InstructionFile, Plan)>> {
        let (history, finder, is_each) =
            (self.history, self.finder.clone(), matches!(self.audience, Audience::Each(_)));
        let (templates, budget) = (history.settings.templates()?, merging.budget.unwrap_or(history.settings.budget));
        let environment = history.environment.clone();
        if budget < Settings::default().budget {
            stillroom_tokenise::warm_up();
        }
        let merge = gather("merge", move |facts: Vec<Fact>, out| {
            // A file with nothing new to say is still read, for what it already says.
            let nothing = (facts.is_empty() && !is_each).then_some(&[][..]);
            facts.chunk_by(|a, b| !is_each || a.project == b.project).chain(nothing).try_for_each(|facts| {
                let project = facts.first().map_or("", |fact| &fact.project);
                let (file, mut facts, mut budget) = (open(project)?, facts.to_vec(), budget);
                if is_each {
                    // One pass read every project, so each project's own settings apply only now.
                    let own = Settings::load(&environment, Some(Path::new(project)))?;
                    let redactor = Redactor::with_patterns(&own.redact)?;
                    let is_barred = |text: &String| {
                        redactor.text(text) != *text
                            || own.ignore.iter().any(|phrase| text.to_lowercase().contains(&phrase.to_lowercase()))
                    };
                    facts.retain(|fact| {
                        !is_barred(&fact.text) && !fact.evidence.iter().any(|evidence| is_barred(&evidence.quote))
                    });
                    budget = merging.budget.unwrap_or(own.budget);
                }
                let draft = Plan::draft(
                    file.document()?,
                    facts,
                    &file.elsewhere,
                    &*finder,
                    &merging.decisions,
                    merging.refresh,
                );
                out.emit(Draft { kept: draft.kept, added: draft.added, budget, file: (file, draft.file) })
            })
        });
        let for_budget = templates.clone();
        let tokenise = stillroom_tokenise::stage(move |lines| {
            Ok(format!("{HEADING}{}", instructions::render(&for_budget, lines)?))
        });
        let render = stage("render", move |Draft { kept, added, budget, file: (file, plan) }, out| {
            out.emit((file, Plan::finish(Draft { kept, added, budget, file: plan }, &templates)?))
        });
        history.drain(self.ranked().then(merge).then(tokenise).then(render))
    }

    fn ranked(self) -> Pipeline<Fact> {
        let (settings, period) = (&self.history.settings, self.history.period);
        let (finder, census) = (self.finder.clone(), self.census.clone());
        if self.history.found.sources.len() > 1 {
            let finder = finder.clone();
            stillroom_flow::background(move || finder.prepare());
        }
        let statements = match self.notes {
            Some((notes, structured)) => {
                let speaker = Arc::new(Speaker { session: "notes".into(), project: self.history.project.name() });
                _ = census.set(vec![(speaker.clone(), None)]);
                Pipeline::of(
                    "extract",
                    rules::statements_in_notes(&finder, &self.history.scan.redactor.text(&notes), structured, &speaker),
                )
            }
            None => self.history.read(finder.clone()).then(gather("extract", move |streams, out| {
                let (sessions, statements) = rules::merge(&finder, streams, period);
                _ = census.set(sessions);
                out.emit_all(statements)
            })),
        };
        let rank = Rank { census: self.census, wording: self.finder, bar: settings.bar, audience: self.audience };
        let groups = statements.then_all(self.after_extract).then(stillroom_cluster::stage(settings.similarity));
        groups.then_all(self.after_cluster).then(rank.stage()).then_all(self.after_rank)
    }
}

/// What stands above the lines when they are printed as a file of their own.
pub const HEADING: &str = "# CLAUDE.md\n\n";
