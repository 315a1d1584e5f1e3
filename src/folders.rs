use std::path::PathBuf;
use stillroom_read::Environment;

/// The folders in which `distill` keeps its own files.
#[derive(Clone, Copy)]
pub enum Folder {
    Config,
    /// Safe to delete.
    Cache,
    /// Audit history, reports and archives.
    State,
}

impl Folder {
    pub fn path(self, environment: &Environment) -> PathBuf {
        let (variable, unix, windows) = match self {
            Self::Config => ("XDG_CONFIG_HOME", ".config", "AppData/Roaming"),
            Self::Cache => ("XDG_CACHE_HOME", ".cache", "AppData/Local/cache"),
            Self::State => ("XDG_STATE_HOME", ".local/state", "AppData/Local"),
        };
        environment.folder(variable, if cfg!(windows) { windows } else { unix }).join("distill")
    }
}
