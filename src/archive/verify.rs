//! Rechecking an archive's hashes, perhaps on another machine.

use super::{Header, hash_file};
use anyhow::Result;
use std::path::Path;

pub struct Verified {
    pub path: String,
    /// `None` if the file is missing.
    pub matches: Option<bool>,
}

/// Compares each artifact in `archive` with the file below `root`.
pub fn verify(archive: &str, root: &Path, home: &Path) -> Result<Vec<Verified>> {
    Header::of(archive)?;
    let artifact = |line: &str| {
        let (path, rest) = line.strip_prefix("- `")?.split_once("`: ")?;
        let hash = rest.rsplit_once("; sha256 `")?.1.get(..64)?;
        let file = path.strip_prefix("~/").map_or_else(|| root.join(path), |below| home.join(below));
        Some(Verified { path: path.into(), matches: hash_file(&file, u64::MAX).map(|(found, _)| found == hash) })
    };
    Ok(archive.lines().filter_map(artifact).collect())
}
