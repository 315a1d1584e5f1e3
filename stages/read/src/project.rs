//! Which project a session belongs to.

use foldhash::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use stillroom_model::Session;
use unicode_normalization::UnicodeNormalization;

/// A git repository with its subfolders and worktrees, or else one exact folder.
#[derive(Clone, Debug)]
pub struct Project {
    /// The main checkout.
    pub root: PathBuf,
    /// The checkout that the folder asked about is in.
    pub checkout: PathBuf,
    /// Every checkout that git remembers, deleted ones too.
    pub worktrees: Vec<PathBuf>,
    remote: Option<String>,
}

impl Project {
    pub fn containing(folder: &Path, home: &Path) -> Self {
        let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.into());
        let (checkout, root) = repository(&folder, home).unwrap_or((folder.clone(), folder));
        let links = fs::read_dir(root.join(".git/worktrees")).into_iter().flatten().flatten();
        let worktrees =
            links.filter_map(|link| Some(link.path().join(first_line(&link.path().join("gitdir"))?).parent()?.into()));
        let config = fs::read_to_string(root.join(".git/config")).unwrap_or_default();
        let url = config.lines().find_map(|line| line.trim().strip_prefix("url")?.trim().strip_prefix('='));
        Self { worktrees: worktrees.collect(), remote: url.and_then(Session::remote_name), checkout, root }
    }

    /// The name that sessions of this project carry.
    pub fn name(&self) -> String {
        normal(&self.root.to_string_lossy())
    }
}

/// Names the project of each session, asking the disk once per folder.
#[derive(Default)]
pub struct Projects {
    pub home: PathBuf,
    /// The project that the command is about, if any.
    pub current: Option<Project>,
    /// Each folder's project, and whether the folder still exists.
    known: Mutex<HashMap<String, (String, bool)>>,
}

impl Projects {
    pub fn new(home: PathBuf, current: Option<Project>) -> Self {
        Self { home: dunce::canonicalize(&home).unwrap_or(home), current, known: Mutex::default() }
    }

    /// `None` while the session has not said where it ran.
    pub fn of(&self, session: &Session) -> Option<String> {
        let cwd = session.cwd.as_deref()?;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(cwd) {
            known.insert(cwd.into(), self.locate(cwd));
        }
        let (project, exists) = &known[cwd];
        let same_remote = |current: &&Project| !exists && session.remote.is_some() && session.remote == current.remote;
        // Codex's worktrees lie outside their repository, so once one is gone only its remote ties it to the others.
        let remote = session.remote.as_ref().filter(|_| !exists && project.contains("/.codex/worktrees/"));
        Some(self.current.as_ref().filter(same_remote).map_or_else(|| remote.unwrap_or(project).clone(), Project::name))
    }

    fn locate(&self, cwd: &str) -> (String, bool) {
        let path = Path::new(cwd);
        let existing = path
            .ancestors()
            .filter(|folder| folder.is_absolute())
            .find_map(|folder| Some((dunce::canonicalize(folder).ok()?, folder == path)));
        let exists = existing.as_ref().is_some_and(|found| found.1);
        if let Some(current) = &self.current
            && !exists
            && current.worktrees.iter().any(|worktree| path.starts_with(worktree))
        {
            return (current.name(), exists);
        }
        let root = existing.and_then(|(folder, _)| {
            let root = repository(&folder, &self.home).map(|found| found.1);
            root.filter(|root| exists || *root != self.home).or(exists.then_some(folder))
        });
        let name = normal(&root.map_or(cwd.into(), |root| root.to_string_lossy().into_owned()));
        let worktree =
            ["/.claude/worktrees/", "/.worktrees/"].iter().find_map(|place| name.find(place)).filter(|_| !exists);
        (name[..worktree.unwrap_or(name.len())].into(), exists)
    }
}

/// One spelling for a folder, whichever system or Unicode form recorded it.
fn normal(path: &str) -> String {
    let path: String = path.nfc().map(|c| if c == '\\' { '/' } else { c }).collect();
    if path.len() > 1 { path.trim_end_matches('/').into() } else { path }
}

/// The checkout around `folder`, and the main checkout of the same repository.
fn repository(folder: &Path, home: &Path) -> Option<(PathBuf, PathBuf)> {
    // A repository of dotfiles in the home folder does not own everything below it.
    let checkout =
        folder.ancestors().find(|above| above.join(".git").exists() && (*above != home || folder == home))?;
    let main = || {
        let own = checkout.join(first_line(&checkout.join(".git"))?.strip_prefix("gitdir: ")?);
        let shared = dunce::canonicalize(own.join(first_line(&own.join("commondir"))?)).ok()?;
        Some(if shared.ends_with(".git") { shared.parent()?.into() } else { shared })
    };
    Some((checkout.into(), main().unwrap_or_else(|| checkout.into())))
}

fn first_line(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()?.lines().next().map(String::from)
}
