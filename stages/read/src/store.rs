//! Writing files so that a crash, a full disk or a second run loses nothing.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Who may read a file that did not exist before.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Private,
    Usual,
}

/// Replaces the file's content in one step, following links and keeping its mode.
pub fn replace(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let write = || -> Result<()> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A device or pipe, such as /dev/stdout, cannot be renamed over.
            return Ok(fs::write(path, content)?);
        }
        let target = resolve_links(path)?;
        let draft = draft_beside(&target, content, access)?;
        if let Some(existing) = existing.filter(|_| access == Access::Usual) {
            ensure!(!existing.permissions().readonly(), "it is read-only");
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.as_file().sync_all()?;
        Ok(draft.persist(target).map(drop).map_err(|failed| failed.error)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a private file that must not exist yet.
pub fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = draft_beside(path, content, Access::Private)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
}

pub(crate) fn draft_beside(path: &Path, content: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if access == Access::Usual {
        0o666
    } else {
        0o600
    }));
    create_folder(folder_of(path), access)?;
    let mut draft = builder.prefix(".distill-").suffix(".tmp").tempfile_in(folder_of(path))?;
    draft.as_file_mut().write_all(content)?;
    Ok(draft)
}

pub fn create_folder(path: &Path, access: Access) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    if access == Access::Private {
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    }
    builder.recursive(true).create(path)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file that `path` leads to, whether or not it exists.
pub fn resolve_links(path: &Path) -> Result<PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let last = std::iter::successors(Some(path.to_owned()), follow).take(40).last();
    last.filter(|last| !last.is_symlink()).context("its symbolic links form a loop")
}

/// The file's bytes, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::metadata(path)
        .and_then(|found| if found.is_file() { fs::read(path) } else { Err(io::Error::other("it is not a file")) })
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The text of a file that a person may have saved, in the encoding that its byte-order mark names.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_if_present(path)?.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into()))
}

/// Waits until no other run holds `folder`, and holds it until the result is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    // Windows cannot lock a folder, so there a file stands in for it.
    let stand_in = || {
        std::env::temp_dir()
            .join(format!("distill-{}.lock", stillroom_model::Id::of(folder.as_os_str().as_encoded_bytes())))
    };
    let file = if cfg!(windows) { File::create(stand_in()) } else { File::open(folder) };
    let file = file.with_context(|| format!("cannot open {}", folder.display()))?;
    // Some network file systems have no locks. Writes are still atomic there.
    _ = file.lock();
    Ok(file)
}
