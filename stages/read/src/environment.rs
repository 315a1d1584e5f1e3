use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// The home folder and the variables that say where agents, and this program, keep their files.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub home: PathBuf,
    pub variables: HashMap<OsString, OsString>,
}

impl Environment {
    pub fn of_process() -> Self {
        Self { home: std::env::home_dir().unwrap_or_default(), variables: std::env::vars_os().collect() }
    }

    /// A variable's value; an empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(&OsString::from(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The folder that `variable` names, or else `default` below the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.get(variable).map_or_else(|| self.home.join(default), PathBuf::from)
    }
}
