//! Choosing transcripts, and reading them as the first stage of a pipeline.

use crate::settings::{Settings, closest};
use crate::{Folder, partials};
use anyhow::{Context, Result, anyhow};
use foldhash::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use stillroom_flow::{Pipeline, StageStats};
use stillroom_model::text::plural;
use stillroom_model::{Extracted, Id, Period};
use stillroom_read::{
    Cache, Environment, Extractor, Found, Input, Project, Projects, Reader, Readers, Scan, Source, Tally,
};
use stillroom_redact::Redactor;

/// Which transcripts to read, and how.
#[derive(Clone, Default)]
pub struct Selection {
    /// Repositories, transcripts or folders of transcripts. With none, and no `sources`, the project around `folder`.
    pub paths: Vec<PathBuf>,
    /// Files and streams to read as they are.
    pub sources: Vec<Source>,
    /// Output of `distill map` to merge instead of reading transcripts.
    pub partials: Vec<Source>,
    /// Where the command runs; by default, the working folder.
    pub folder: Option<PathBuf>,
    /// Every project's sessions.
    pub all: bool,
    /// The name of the only reader to use.
    pub adapter: Option<String>,
    /// Readers to offer each file to before the built-in ones.
    pub readers: Readers,
    pub period: Period,
    pub no_cache: bool,
    pub no_redact: bool,
    /// The output is for other people, so e-mail addresses are redacted too.
    pub sharing: bool,
}

/// Transcripts that have been found, with everything needed to read them.
pub struct History {
    pub environment: Environment,
    pub settings: Settings,
    /// The project that the command is about or, failing that, runs in.
    pub project: Project,
    /// The transcripts were named, so they are one history and need not be the project's.
    pub is_named: bool,
    pub found: Arc<Found>,
    pub scan: Arc<Scan>,
    pub period: Period,
    partials: Vec<Source>,
    /// A named folder that holds no transcripts, and so stands for the repository around it.
    borrowed_folder: Option<PathBuf>,
    log: Arc<Mutex<Log>>,
}

/// What has happened while reading.
#[derive(Default)]
pub struct Log {
    pub tally: Tally,
    pub stages: Vec<StageStats>,
}

impl History {
    pub fn open(selection: Selection, environment: Environment) -> Result<Self> {
        let Selection {
            paths,
            sources,
            partials,
            folder,
            all,
            adapter,
            mut readers,
            period,
            no_cache,
            no_redact,
            sharing,
        } = selection;
        readers.extend(stillroom_agents::readers());
        let forced = adapter.as_deref().map(|name| reader_named(&readers, name)).transpose()?;
        let (mut found, mut project_folders) = (Found { sources, ..Found::default() }, Vec::new());
        for path in &paths {
            let path = dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
            if !path.is_dir() {
                found.sources.push(Source::file(&path).with_context(|| format!("cannot read {}", path.display()))?);
            } else if path.join(".git").exists() || !add_transcripts(&mut found, &path, &readers) {
                project_folders.push(path);
            }
        }
        anyhow::ensure!(project_folders.len() <= 1, "name one project at a time, or use --all");
        let is_named = project_folders.is_empty() && !(found.sources.is_empty() && partials.is_empty());
        let folder = project_folders
            .pop()
            .or(folder)
            .map_or_else(std::env::current_dir, Ok)
            .context("the working folder is gone")?;
        let folder = dunce::canonicalize(&folder).unwrap_or(folder);
        let project = Project::containing(&folder, &dunce::canonicalize(&environment.home).unwrap_or_default());
        if !is_named {
            let chosen = forced.clone().map_or_else(|| readers.clone(), |forced| vec![forced]);
            found.add_homes(&chosen, &environment);
            found.add_project(&chosen, &project, &folder, &environment.home);
        }
        let borrowed_folder = (!paths.is_empty() && !is_named && folder != project.checkout).then_some(folder);
        let mut seen = HashSet::default();
        found.sources.retain(|source| seen.insert(Id::of(source.path.as_os_str().as_encoded_bytes())));

        let settings = Settings::load(&environment, Some(&project.checkout))?;
        let key = || {
            let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
            Some(settings.fingerprint().and(format!("{:?} {} {adapter:?}", program.modified().ok()?, program.len())))
        };
        let has_home = environment.home.is_absolute();
        let cache = key()
            .filter(|_| !no_cache && !sharing && has_home)
            .map(|key| Cache { folder: Folder::Cache.path(&environment), key });
        let redactor = if no_redact { Redactor::off() } else { Redactor::with_patterns(&settings.redact)? };
        let redactor = if sharing { redactor.for_sharing() } else { redactor };
        let projects = Projects::new(environment.home.clone(), (!is_named).then(|| project.clone()));
        let scan = Scan { readers, forced, redactor, projects, all_projects: all, cache, ..Scan::default() };
        Ok(Self {
            environment,
            settings,
            project,
            is_named,
            found: found.into(),
            scan: scan.into(),
            period,
            partials,
            borrowed_folder,
            log: Arc::default(),
        })
    }

    /// Starts a pipeline that emits the rows of each session.
    pub fn read<X: Extractor + 'static>(&self, extractor: Arc<X>) -> Pipeline<Extracted<X::Rows>> {
        let (scan, found, log, partials) =
            (self.scan.clone(), self.found.clone(), self.log.clone(), self.partials.clone());
        let version = partials::version(&self.settings, !partials.is_empty());
        Pipeline::source("read", move |out| {
            let mut tally = scan.extract(&found.sources, &*extractor, |stream| out.emit(stream))?;
            for source in &partials {
                tally.add(partials::read::<X>(source, &version, |stream| out.emit(stream))?);
            }
            log.lock().unwrap_or_else(PoisonError::into_inner).tally = tally;
            Ok(())
        })
    }

    /// Runs a pipeline to its end, keeping its counters for `--stats`.
    pub fn drain<T: Send + 'static>(&self, pipeline: Pipeline<T>) -> Result<Vec<T>> {
        let (items, stages) = pipeline.collect()?;
        self.log().stages.extend(stages);
        Ok(items)
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What could not be read, in words.
    pub fn warnings(&self) -> Vec<String> {
        let tally = &self.log().tally;
        let mut skipped: Vec<String> =
            self.found.unreadable.iter().chain(&tally.skipped_files).map(|what| format!("skipped {what}")).collect();
        if skipped.len() > 4 {
            let more = skipped.split_off(3).len();
            skipped.push(format!("skipped {more} more"));
        }
        let damaged = tally.damaged.first_key_value().map(|(path, (_, line))| {
            format!("skipped {}; the first is {path}:{line}", plural(tally.damaged_lines() as usize, "damaged line"))
        });
        let borrowed = self.borrowed_folder.as_ref().map(|folder| {
            format!("{} holds no agent's transcripts, so its repository's sessions were read; a chat log must be named itself", folder.display())
        });
        borrowed.into_iter().chain(skipped).chain(damaged).collect()
    }

    /// Why there is nothing to show.
    pub fn nothing_found(&self) -> String {
        let places = self
            .found
            .searched
            .iter()
            .chain(self.found.sources.iter().filter(|source| source.named).map(|source| &source.path));
        let places: String = places.map(|place| format!("\n  {}", place.display())).collect();
        let hint = match (self.is_named, self.scan.all_projects) {
            _ if self.period.since.or(self.period.until).is_some() => {
                "\nSessions outside the period, and undated ones, were left out."
            }
            (true, _) if self.found.sources.iter().all(|source| source.size == 0 && source.modified.is_some()) => {
                "\nWhat was named is empty."
            }
            (true, _) if self.scan.forced.is_some() => "\nNothing there is in the format that --adapter names.",
            (true, _) => "\nOnly words that a person typed count. A plain chat log must be named itself, or piped in.",
            (false, false) => "\nTry --all for every project, or --project PATH for a transcript or a folder of them.",
            (false, true) => "",
        };
        let subject = if self.is_named || self.scan.all_projects {
            String::new()
        } else {
            format!(" for {}", self.project.root.display())
        };
        format!("no sessions found{subject}. Searched:{places}{hint}")
    }
}

/// Adds the files below `folder` if any is a transcript. Otherwise the folder is a project.
fn add_transcripts(found: &mut Found, folder: &Path, readers: &Readers) -> bool {
    let mut below = Found::default();
    below.add_folder(folder);
    let is_transcript = |source: &Source| {
        Input::open(source)
            .is_ok_and(|input| readers.iter().any(|reader| reader.is_searched() && reader.recognises(input.head())))
    };
    let any = below.sources.iter().any(is_transcript);
    found.searched.extend(below.searched);
    found.unreadable.extend(below.unreadable);
    found.sources.extend(below.sources.into_iter().filter(|_| any));
    any
}

fn reader_named(readers: &Readers, name: &str) -> Result<Arc<dyn Reader>> {
    readers.iter().find(|reader| reader.name() == name).cloned().ok_or_else(|| {
        let hint =
            closest(name, readers.iter().map(|reader| reader.name())).map(|meant| format!("; did you mean `{meant}`?"));
        anyhow!("there is no adapter `{name}`{}", hint.unwrap_or_default())
    })
}
