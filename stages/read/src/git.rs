//! Asking git about a repository without changing it or running anything that it configures.

use std::path::Path;
use std::process::{Command, Stdio};

/// What `git ARGUMENTS` prints in `folder`, if it succeeds.
pub fn ask(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--no-pager", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
    git.args(["-c", "log.showSignature=false", "-c", "protocol.allow=never"]);
    // A git hook that calls us sets these for its own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = git.arg("-C").arg(folder).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}
