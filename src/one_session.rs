//! Finding one session by path, id or recency, and reading it whole.

use crate::History;
use anyhow::{Context, Result, bail};
use std::path::Path;
use std::sync::Arc;
use stillroom_extract::outline::{Outline, Outliner, outlines, predecessors};
use stillroom_extract::transcript::{Recorder, Transcript};
use stillroom_model::{Origin, Period};
use stillroom_read::{Found, Source};

impl History {
    /// Every conversation in scope, newest first.
    pub fn outlines(&self) -> Result<Vec<Outline>> {
        Ok(outlines(self.drain(self.read(Arc::new(Outliner)))?, self.period))
    }

    /// The session whose id is or starts with `id`, or else the latest.
    pub fn find_session(&self, id: Option<&str>) -> Result<Outline> {
        let mut sessions = self.outlines()?;
        if let Some(id) = id {
            let is_exact = sessions.iter().any(|each| each.session.id == id);
            sessions.retain(|each| if is_exact { each.session.id == id } else { each.session.id.starts_with(id) });
            match sessions.len() {
                0 => bail!(
                    "`{id}` is neither a file nor the start of a session's id; `distill sessions --all` lists them"
                ),
                1 => {}
                count => bail!(
                    "{count} sessions start with `{id}`, such as {} and {}; give more of the id",
                    sessions[0].session.id,
                    sessions[1].session.id
                ),
            }
        }
        // A session that only ran a slash command is nobody's latest work.
        let latest =
            sessions.iter().position(|each| each.prompts > 0 && each.session.origin != Origin::Subagent).unwrap_or(0);
        (latest < sessions.len()).then(|| sessions.swap_remove(latest)).with_context(|| self.nothing_found())
    }

    /// Reads a conversation that [`Self::outlines`] listed.
    pub fn transcript(&self, outline: &Outline, recorder: &Recorder, subagents: bool) -> Result<Transcript> {
        let sources: Vec<Source> = outline.files.iter().filter_map(|path| Source::file(Path::new(path)).ok()).collect();
        self.read_conversation(&sources, Some(&outline.session.id), recorder, subagents)
    }

    /// Reads the last conversation in one file or stream, with the subagents' files that lie beside it.
    pub fn transcript_at(&self, source: &Source, recorder: &Recorder, subagents: bool) -> Result<Transcript> {
        self.read_conversation(
            &[vec![source.clone()], subagent_files(&source.path)].concat(),
            None,
            recorder,
            subagents,
        )
    }

    fn read_conversation(
        &self,
        sources: &[Source],
        id: Option<&str>,
        recorder: &Recorder,
        subagents: bool,
    ) -> Result<Transcript> {
        let (mut streams, (own, others)) = (Vec::new(), sources.split_at(sources.len().min(1)));
        let mut wanted = id.map(String::from);
        for sources in [own, others] {
            let tally = self.scan.extract(sources, recorder, |stream| {
                streams.push(stream);
                Ok(())
            })?;
            self.log().tally.add(tally);
            wanted = wanted.or_else(|| {
                streams
                    .iter()
                    .max_by_key(|stream| stream.session.ended)
                    .map(|stream| stream.session.conversation().into())
            });
        }
        streams.retain(|stream| Some(stream.session.conversation()) == wanted.as_deref());
        Transcript::join(streams, subagents).with_context(|| {
            match (self.log().tally.skipped_files.first(), sources.first()) {
                (Some(reason), _) => format!("cannot read {reason}"),
                (None, Some(source)) => format!("{} holds no conversation", source.path.display()),
                (None, None) => {
                    "the session's transcript cannot be read a second time; save it to a file and name that".into()
                }
            }
        })
    }

    /// The sessions that `/clear` split from the same work as `transcript`, itself included, oldest first.
    pub fn chain(&self, transcript: &Transcript) -> Result<Vec<Outline>> {
        let (session, mut streams) = (&transcript.session, Vec::new());
        let mut siblings = files_in(stillroom_read::store::folder_of(Path::new(&session.path)));
        // Looking at how each file opens is far cheaper than reading them all, and most folders hold no `/clear`.
        let clears = |source: &Source| {
            stillroom_read::Input::open(source).is_ok_and(|input| input.head().contains("<command-name>/clear"))
        };
        if session.agent != "claude-code" || !siblings.iter().any(clears) {
            return Ok(Vec::new());
        }
        siblings.retain(|source| source.path.extension().is_some_and(|extension| extension == "jsonl"));
        self.scan.extract(&siblings, &Outliner, |stream| {
            streams.push(stream);
            Ok(())
        })?;
        let all = outlines(streams, Period::default());
        let mut chain = chains(all)
            .into_iter()
            .find(|chain| chain.iter().any(|each| each.session.id == session.id))
            .unwrap_or_default();
        for outline in &mut chain {
            outline.files.extend(
                subagent_files(Path::new(&outline.session.path))
                    .iter()
                    .map(|source| source.path.to_string_lossy().into_owned()),
            );
        }
        Ok(chain)
    }
}

/// Sessions grouped into the runs that `/clear` split, each oldest first.
pub fn chains(outlines: Vec<Outline>) -> Vec<Vec<Outline>> {
    let before = predecessors(&outlines);
    let continued: foldhash::HashSet<usize> = before.iter().flatten().copied().collect();
    let chain = |last: usize| {
        let members: Vec<usize> = std::iter::successors(Some(last), |&index| before[index]).collect();
        members.into_iter().rev().map(|index| outlines[index].clone()).collect()
    };
    (0..outlines.len()).filter(|index| !continued.contains(index)).map(chain).collect()
}

fn files_in(folder: &Path) -> Vec<Source> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().filter_map(|path| Some(Source::file(path).ok()?.into_found())).collect()
}

/// Subagents' files lie below a folder named after the session or, in some versions, next to it.
fn subagent_files(transcript: &Path) -> Vec<Source> {
    let (mut found, folder) = (Found::default(), stillroom_read::store::folder_of(transcript));
    found.add_folder(&transcript.with_extension("").join("subagents"));
    if folder.file_name() == transcript.file_stem() {
        found.add_folder(&folder.join("subagents"));
    }
    let id = transcript.file_stem().unwrap_or_default().to_string_lossy();
    let beside = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("agent-") && entry.path() != transcript);
    let is_own = |source: &Source| stillroom_read::Input::open(source).is_ok_and(|input| input.head().contains(&id));
    found.sources.extend(beside.filter_map(|entry| Source::file(&entry.path()).ok()).filter(is_own));
    found.sources
}
