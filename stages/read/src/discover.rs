//! Finding the files that may be transcripts.

use crate::{Environment, Project, Reader, Readers, git};
use foldhash::HashSet;
use rayon::prelude::*;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

/// Folders that are large and hold no transcripts.
const NOT_SEARCHED: [&str; 5] = [".git", "node_modules", "target", ".venv", "__pycache__"];

type Stream = Arc<Mutex<Option<Box<dyn Read + Send>>>>;

/// A file to read, and how it was come by.
#[derive(Clone, Default)]
pub struct Source {
    pub path: PathBuf,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// When the file was last replaced or written, where the system knows. Unlike `modified`, nothing can set it back.
    pub(crate) changed: u64,
    /// The reader in whose folder it lies.
    pub owner: Option<Arc<dyn Reader>>,
    /// The user named this very file, so any format will do.
    pub named: bool,
    /// It comes from a folder shared by all projects.
    pub any_project: bool,
    pub(crate) piped: Option<Stream>,
}

impl Source {
    pub fn file(path: &Path) -> std::io::Result<Self> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        Ok(Self { named: true, ..Self::seen(dunce::canonicalize(path)?, &metadata) })
    }

    /// The same file as a search would have found it: taken only if it is in an agent's format.
    pub fn into_found(self) -> Self {
        Self { named: false, ..self }
    }

    pub fn stream(name: &str, stream: impl Read + Send + 'static) -> Self {
        Self {
            path: name.into(),
            named: true,
            piped: Some(Arc::new(Mutex::new(Some(Box::new(stream))))),
            ..Self::default()
        }
    }

    fn seen(path: PathBuf, metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime() as u64).wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec() as u64)
        };
        #[cfg(not(unix))]
        let changed = 0;
        Self { path, size: metadata.len(), modified: metadata.modified().ok(), changed, ..Self::default() }
    }
}

/// The outcome of looking for transcripts.
#[derive(Clone, Default)]
pub struct Found {
    pub sources: Vec<Source>,
    pub searched: Vec<PathBuf>,
    /// Folders that could not be listed, each with the reason.
    pub unreadable: Vec<String>,
}

impl Found {
    /// Adds what the agents keep for all projects.
    pub fn add_homes(&mut self, readers: &Readers, environment: &Environment) {
        for reader in readers {
            for place in reader.places(environment) {
                for source in self.walk(&place, &|path| reader.keeps(path)) {
                    self.sources.push(Source { owner: Some(reader.clone()), any_project: true, ..source });
                }
            }
        }
    }

    /// Adds what agents keep inside a project, at or above `folder`, unless someone else committed it.
    pub fn add_project(&mut self, readers: &Readers, project: &Project, folder: &Path, home: &Path) {
        let is_repository = project.checkout.join(".git").exists();
        let above = folder.ancestors().take_while(|above| {
            if is_repository {
                above.starts_with(&project.checkout)
            } else {
                *above == folder || !home.starts_with(above) && above.parent() != Some(Path::new("/"))
            }
        });
        let mut folders: Vec<&Path> =
            above.chain([&*project.root]).chain(project.worktrees.iter().map(|path| &**path)).collect();
        folders.sort();
        folders.dedup();
        for reader in readers {
            let Some(place) = reader.project_place() else { continue };
            for folder in &folders {
                let mut sources = self.walk(&folder.join(place), &|path| reader.keeps(path));
                if is_repository && !sources.is_empty() {
                    let foreign = committed_by_others(folder, place);
                    sources.retain(|source| !foreign.contains(&source.path));
                }
                self.sources.extend(sources.into_iter().map(|source| Source { owner: Some(reader.clone()), ..source }));
            }
        }
    }

    /// Adds every file below `folder` that some reader might take. Its content decides later.
    pub fn add_folder(&mut self, folder: &Path) {
        let may_hold_text = |path: &Path| {
            path.extension().is_some_and(|found| {
                ["jsonl", "json", "md", "zst", "txt", "db", "ndjson", "bak"]
                    .iter()
                    .any(|known| found.eq_ignore_ascii_case(known))
            })
        };
        let sources = self.walk(folder, &may_hold_text);
        self.sources.extend(sources);
    }

    fn walk(&mut self, place: &Path, keeps: &(dyn Fn(&Path) -> bool + Sync)) -> Vec<Source> {
        if self.searched.iter().any(|searched| searched == place) {
            return Vec::new();
        }
        self.searched.push(place.into());
        let mut sources = Vec::new();
        let mut level: Vec<PathBuf> = match fs::metadata(place) {
            Ok(metadata) if metadata.is_file() => return vec![Source::seen(place.into(), &metadata)],
            Ok(_) => dunce::canonicalize(place).into_iter().collect(),
            Err(_) => Vec::new(),
        };
        // Linked folders are followed, each real folder once, so a loop ends.
        let mut visited: HashSet<PathBuf> = level.iter().cloned().collect();
        while !level.is_empty() {
            let listings: Vec<_> = level.par_iter().map(|folder| list(folder, keeps)).collect();
            for (folder, listing) in std::mem::take(&mut level).into_iter().zip(listings) {
                match listing {
                    Ok((files, folders)) => {
                        sources.extend(files);
                        level.extend(folders.into_iter().filter(|folder| visited.insert(folder.clone())));
                    }
                    Err(error) => self.unreadable.push(format!("{}: {error}", folder.display())),
                }
            }
        }
        sources
    }
}

fn list(folder: &Path, keeps: &(dyn Fn(&Path) -> bool + Sync)) -> std::io::Result<(Vec<Source>, Vec<PathBuf>)> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(folder)?.flatten() {
        let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
        if NOT_SEARCHED.iter().any(|name| path.ends_with(name)) {
            continue;
        } else if kind.is_dir() {
            folders.push(path);
        } else if kind.is_symlink() && path.is_dir() {
            // A link to a folder above would lead out of the search.
            folders.extend(dunce::canonicalize(path).ok().filter(|target| !folder.starts_with(target)));
        } else if keeps(&path) {
            // Pipes and devices are left alone: opening one can wait for ever.
            let metadata = if kind.is_symlink() { fs::metadata(&path) } else { entry.metadata() };
            files.extend(
                metadata
                    .ok()
                    .filter(|found| found.is_file() && found.len() > 0)
                    .map(|found| Source::seen(path, &found)),
            );
        }
    }
    files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    folders.sort();
    Ok((files, folders))
}

/// The files below `place` to which another author has committed.
fn committed_by_others(folder: &Path, place: &str) -> HashSet<PathBuf> {
    let me = git::ask(folder, &["config", "user.email"]).unwrap_or_default();
    let log = git::ask(folder, &["log", "--format=%x00%ae", "--name-only", "--relative", "--no-renames", "--", place]);
    let commits = log.iter().flat_map(|log| log.split('\0')).filter_map(|commit| commit.split_once('\n'));
    let foreign = commits.filter(|(author, _)| !author.eq_ignore_ascii_case(me.trim()));
    foreign.flat_map(|(_, files)| files.lines()).map(|file| folder.join(file)).collect()
}
