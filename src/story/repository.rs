//! The session's folder as it is now, and what git knows of its past. Nothing here writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use stillroom_extract::story::{Repository, ShellChange};
use stillroom_model::{Edit, EditKind, Time};
use stillroom_read::git;
use stillroom_redact::Redactor;

const LARGEST_FILE: u64 = 1 << 20;
const MOST_FILES: usize = 300;
/// A command may finish writing a little after the last record.
const GRACE: i64 = Time::MINUTE;

pub struct Folder<'a> {
    path: PathBuf,
    redactor: &'a Redactor,
    use_git: bool,
}

impl<'a> Folder<'a> {
    pub fn at(folder: &str, redactor: &'a Redactor, use_git: bool) -> Option<Self> {
        let path = dunce::canonicalize(Some(Path::new(folder)).filter(|path| path.is_absolute())?).ok()?;
        Some(Self { path, redactor, use_git })
    }

    /// A transcript can name any path, so only text files that really lie in the folder are read.
    fn raw(&self, path: &str) -> Option<String> {
        let real = dunce::canonicalize(self.path.join(path)).ok().filter(|real| real.starts_with(&self.path))?;
        real.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
        std::fs::read_to_string(real).ok().filter(|text| !text.contains('\0'))
    }

    fn commit_before(&self, time: i64) -> Option<String> {
        let hash = git::ask(
            &self.path,
            &[
                "rev-list",
                "-1",
                "--first-parent",
                &format!("--before={}", Time(time).timestamp().strftime("%FT%TZ")),
                "HEAD",
            ],
        )?;
        Some(hash.trim().to_owned()).filter(|hash| !hash.is_empty())
    }

    fn committed(&self, commit: &str, path: &str) -> Option<String> {
        git::ask(&self.path, &["cat-file", "blob", &format!("{commit}:./{path}")])
    }
}

impl Repository for Folder<'_> {
    fn read(&self, path: &str) -> Option<String> {
        Some(self.redactor.text(&self.raw(path)?).into())
    }

    fn changes(&self, from: Time, to: Time, is_known: &dyn Fn(&str) -> bool) -> Option<Vec<ShellChange>> {
        let prefix = self.use_git.then(|| git::ask(&self.path, &["rev-parse", "--show-prefix"]))??;
        let status = git::ask(
            &self.path,
            &["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."],
        )?;
        let (base, end) = (self.commit_before(from.0), self.commit_before(to.0 + GRACE));
        let written = |path: &str| {
            Some(Time(
                self.path.join(path).metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis()
                    as i64,
            ))
        };
        let during = |time: &Time| (from.0..=to.0 + GRACE).contains(&time.0);
        // Each path, and whether its state at the end is the one on disk, not the one committed.
        let mut paths: BTreeMap<String, bool> = BTreeMap::new();
        if let Some((base, end)) = base.as_ref().zip(end.as_ref()).filter(|(base, end)| base != end) {
            let names = git::ask(&self.path, &["diff-tree", "-r", "-z", "--name-only", "--relative", base, end])?;
            paths.extend(
                names
                    .split_terminator('\0')
                    .filter(|path| written(path).is_none_or(|time| time >= from))
                    .map(|path| (path.into(), false)),
            );
        }
        let dirty = status
            .split_terminator('\0')
            .filter_map(|entry| entry.get(3..)?.strip_prefix(prefix.trim_end_matches('\n')));
        paths.extend(
            dirty.filter(|path| written(path).is_none_or(|time| during(&time))).map(|path| (path.into(), true)),
        );
        let change = |(path, on_disk): (String, bool)| {
            let before = base.as_ref().and_then(|base| self.committed(base, &path));
            let after = match on_disk {
                true if self.path.join(&path).exists() => Some(self.raw(&path)?),
                true => None,
                false => self.committed(end.as_ref()?, &path),
            };
            (before != after
                && before.iter().chain(&after).all(|text| text.len() as u64 <= LARGEST_FILE && !text.contains('\0')))
            .then_some(())?;
            let kind = if before.is_none() {
                EditKind::Create
            } else if after.is_none() {
                EditKind::Delete
            } else {
                EditKind::Update
            };
            let mut edit = Edit { before, after, ..Edit::of(&path, kind) };
            self.redactor.edit(&mut edit);
            Some(ShellChange { time: written(&path).filter(during), edit })
        };
        Some(paths.into_iter().filter(|(path, _)| !is_known(path)).take(MOST_FILES).filter_map(change).collect())
    }
}
