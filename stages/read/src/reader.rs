use crate::{Environment, Head, Input, Out};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Readers in the order in which they are offered a file.
pub type Readers = Vec<Arc<dyn Reader>>;

/// One transcript format.
pub trait Reader: Send + Sync {
    /// The name that `--adapter` takes.
    fn name(&self) -> &'static str;

    /// Whether a file that starts this way is in this format.
    fn recognises(&self, head: &Head) -> bool;

    /// Emits the file's events in order. After an error the file counts as skipped, and the run goes on.
    fn read(&self, input: Input, out: &mut Out) -> Result<()>;

    /// The files and folders in which the agent keeps the transcripts of all projects.
    fn places(&self, _environment: &Environment) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether a file below one of those places may be a transcript.
    fn keeps(&self, path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == "jsonl")
    }

    /// Where the agent keeps transcripts inside a project, relative to its root.
    fn project_place(&self) -> Option<&'static str> {
        None
    }

    /// The name of the agent's folder for `project`, for transcripts that do not say where they ran.
    fn folder_for(&self, _project: &Path) -> Option<String> {
        None
    }

    /// Whether a search of a folder takes files of this format. Loose formats must be named.
    fn is_searched(&self) -> bool {
        true
    }
}
