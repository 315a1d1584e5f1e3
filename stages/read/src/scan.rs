//! Running readers and an extractor over many files.

use crate::cache::OpenCache;
use crate::{Cache, Input, Out, Projects, Reader, Readers, Sink, Source};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use stillroom_model::{Event, Extracted, Id, Needs, Session};
use stillroom_redact::{Redacted, Redactor};

/// A larger file is split across the cores; smaller ones get a core each.
const SPLIT_FROM: u64 = 16 << 20;
const FILES_IN_FLIGHT: usize = 512;

/// Boils one session's events down to the rows that a command keeps.
pub trait Extractor: Send + Sync {
    /// Names these rows in the cache.
    const NAME: &'static str;
    /// Off for rows that are as large as the transcript.
    const IS_CACHED: bool = true;
    type State: Default;
    type Rows: DeserializeOwned + Send + Serialize;

    fn needs(&self) -> Needs;
    fn add(&self, state: &mut Self::State, event: Redacted<Event>);
    fn finish(&self, state: Self::State) -> Self::Rows;

    /// Whether the result of the call just added is worth reading, where the needs do not ask for all results.
    fn awaits(&self, _state: &Self::State, _call: Id) -> bool {
        false
    }
}

/// What was read, and what could not be.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Tally {
    pub files: u64,
    pub cached_files: u64,
    pub bytes: u64,
    /// Each file that could not be read, with the reason.
    pub skipped_files: BTreeSet<String>,
    /// For each file with lines that could not be read: how many, and the first.
    pub damaged: BTreeMap<String, (u64, u64)>,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.files += other.files;
        self.cached_files += other.cached_files;
        self.bytes += other.bytes;
        self.skipped_files.extend(other.skipped_files);
        self.damaged.extend(other.damaged);
    }

    pub fn damaged_lines(&self) -> u64 {
        self.damaged.values().map(|(lines, _)| lines).sum()
    }
}

#[derive(Default)]
pub struct Scan {
    pub readers: Readers,
    /// Reads named files with this reader whatever they look like, and takes no other format from a search.
    pub forced: Option<Arc<dyn Reader>>,
    pub redactor: Redactor,
    pub projects: Projects,
    /// Keep the sessions of every project, not only those of the current one.
    pub all_projects: bool,
    pub cache: Option<Cache>,
    /// Told the size of each file when it is done.
    pub progress: OnceLock<Box<dyn Fn(u64) + Send + Sync>>,
}

#[derive(Deserialize, Serialize)]
struct FileResult<Rows> {
    sessions: Vec<(Session, Rows)>,
    /// Set when reading stopped early because this session is another project's.
    stranger: Option<Session>,
    tally: Tally,
}

impl Scan {
    /// Hands `emit` the rows of every session that is in scope.
    pub fn extract<X: Extractor>(
        &self,
        sources: &[Source],
        extractor: &X,
        mut emit: impl FnMut(Extracted<X::Rows>) -> Result<()>,
    ) -> Result<Tally> {
        let cache = self
            .cache
            .as_ref()
            .filter(|_| X::IS_CACHED && !self.redactor.is_off())
            .map(|cache| cache.open(X::NAME, sources));
        let work = |source: &&Source| {
            let FileResult { sessions, mut tally, .. } = self.file(source, extractor, cache.as_ref());
            let kept = sessions.into_iter().filter_map(|(session, rows)| {
                Some(Extracted { project: self.project_of(source, &session)?, session, rows })
            });
            let kept: Vec<_> = kept.collect();
            if kept.is_empty() && source.any_project && !self.all_projects {
                tally = Tally { skipped_files: tally.skipped_files, ..Tally::default() };
            }
            self.progress.get().into_iter().for_each(|progress| progress(source.size));
            (kept, tally)
        };
        let mut total = Tally::default();
        let mut take = |(sessions, tally): (Vec<_>, Tally)| {
            total.add(tally);
            sessions.into_iter().try_for_each(&mut emit)
        };
        let (large, small): (Vec<&Source>, _) =
            sources.iter().partition(|source| source.size >= SPLIT_FROM || sources.len() == 1);
        large.iter().map(work).try_for_each(&mut take)?;
        if !small.is_empty() {
            stillroom_flow::map_in_order(&small, FILES_IN_FLIGHT, work, &mut take)?;
        }
        cache.into_iter().for_each(|cache| cache.close(sources));
        Ok(total)
    }

    /// The name of the session's project, if that is in scope.
    pub fn project_of(&self, source: &Source, session: &Session) -> Option<String> {
        let current = self.projects.current.as_ref();
        let by_folder = || {
            let folder = source.owner.as_ref()?.folder_for(&current?.root)?;
            source.path.iter().any(|part| *part == *folder).then(|| current.map(|current| current.name()))?
        };
        match current {
            Some(current) if !source.any_project && !self.all_projects => Some(current.name()),
            _ => {
                let project = self.projects.of(session).or_else(by_folder);
                let in_scope =
                    self.all_projects || !source.any_project || project == current.map(|current| current.name());
                in_scope.then(|| project.unwrap_or_default())
            }
        }
    }

    fn file<X: Extractor>(&self, source: &Source, extractor: &X, cache: Option<&OpenCache>) -> FileResult<X::Rows> {
        let still_holds = |result: &FileResult<X::Rows>| {
            result.stranger.as_ref().is_none_or(|session| self.project_of(source, session).is_none())
        };
        if let Some(mut cached) = cache.and_then(|cache| cache.get(source)).filter(still_holds) {
            cached.tally.cached_files = cached.tally.files;
            return cached;
        }
        let mut fold =
            Fold { scan: self, source, extractor, state: None, in_scope: false, sessions: Vec::new(), stranger: None };
        let tally = self.stream(source, extractor.needs(), &mut fold);
        let result = FileResult { sessions: fold.sessions, stranger: fold.stranger, tally };
        if let Some(cache) = cache.filter(|_| result.tally.skipped_files.is_empty()) {
            cache.put(source, &result);
        }
        result
    }

    /// Sends one file's events to `sink` as they are read.
    pub fn stream(&self, source: &Source, needs: Needs, sink: &mut dyn Sink) -> Tally {
        let mut tally = Tally::default();
        if let Err(error) = self.read(source, needs, sink, &mut tally) {
            let vanished = error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound);
            tally.skipped_files.extend((!vanished).then(|| format!("{}: {error:#}", source.path.display())));
        }
        tally
    }

    fn read(&self, source: &Source, needs: Needs, sink: &mut dyn Sink, tally: &mut Tally) -> Result<()> {
        let input = Input::open(source)?;
        let Some(reader) = self.reader_for(source, &input)? else { return Ok(()) };
        let path = source.path.to_string_lossy().into_owned();
        let session =
            Session { id: input.stem(), agent: reader.name().into(), path: path.clone(), ..Session::default() };
        let mut out = Out::new(session, needs, &self.redactor, sink);
        let result = reader.read(input, &mut out);
        out.next_session();
        (tally.files, tally.bytes) = (1, source.size);
        tally.damaged.extend((out.damaged_lines > 0).then_some((path, (out.damaged_lines, out.first_damaged))));
        result
    }

    fn reader_for<'a>(&'a self, source: &'a Source, input: &Input) -> Result<Option<&'a Arc<dyn Reader>>> {
        if let Some(forced) = self.forced.as_ref().filter(|_| source.named) {
            return Ok(Some(forced));
        }
        let offered =
            source.owner.iter().chain(self.readers.iter().filter(|reader| source.named || reader.is_searched()));
        let found = offered.chain(&self.forced).find(|reader| reader.recognises(input.head()));
        let is_binary = || input.head().bytes().iter().take(64).any(|byte| matches!(byte, 0..9));
        match found {
            None if (source.named || source.owner.is_some()) && is_binary() => {
                bail!("it is binary or encrypted, not a transcript")
            }
            None if source.named => bail!("it is in no known format; name one with --adapter"),
            found => Ok(found
                .or(source.owner.as_ref())
                .filter(|reader| self.forced.as_ref().is_none_or(|forced| forced.name() == reader.name()))),
        }
    }
}

struct Fold<'a, X: Extractor> {
    scan: &'a Scan,
    source: &'a Source,
    extractor: &'a X,
    state: Option<X::State>,
    in_scope: bool,
    sessions: Vec<(Session, X::Rows)>,
    stranger: Option<Session>,
}

impl<X: Extractor> Sink for Fold<'_, X> {
    fn event(&mut self, _: &Session, event: Redacted<Event>) {
        self.extractor.add(self.state.get_or_insert_default(), event);
    }

    fn awaits(&self, call: Id) -> bool {
        self.state.as_ref().is_some_and(|state| self.extractor.awaits(state, call))
    }

    fn end(&mut self, session: Session) {
        if let Some(state) = self.state.take().filter(|_| self.stranger.is_none()) {
            self.sessions.push((session, self.extractor.finish(state)));
        }
    }

    fn wants(&mut self, session: &Session) -> bool {
        if !self.in_scope && session.cwd.is_some() {
            self.in_scope = self.scan.project_of(self.source, session).is_some();
            self.stranger = (!self.in_scope).then(|| self.scan.redactor.session(session.clone()));
        }
        self.stranger.is_none()
    }
}
