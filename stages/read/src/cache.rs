//! Per-file results from earlier runs. Any trouble with the cache only means that the transcript is read again.
//!
//! The results for one folder of transcripts share a file: a checksum, the folder's path, then the entries.

use crate::Source;
use crate::store::{Access, draft_beside, folder_of};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fs;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};
use stillroom_model::Id;

/// A file this fresh could change again without its size or time showing it.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Cache {
    pub folder: PathBuf,
    /// Covers the build and every setting that shapes a row.
    pub key: Id,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    stamp: Id,
    /// Encoded apart, so that only the entries in use are decoded.
    #[serde(with = "serde_bytes")]
    result: Vec<u8>,
}

type Entries = HashMap<PathBuf, Entry>;

#[derive(Default)]
struct Shelf {
    stored: OnceLock<Entries>,
    fresh: Mutex<Entries>,
}

/// The cache, opened for one kind of row and one list of files.
pub(crate) struct OpenCache<'a> {
    cache: &'a Cache,
    kind: &'static str,
    shelves: HashMap<&'a Path, Shelf>,
}

impl Cache {
    pub(crate) fn open<'a>(&'a self, kind: &'static str, sources: &'a [Source]) -> OpenCache<'a> {
        let shelves = sources.iter().map(|source| (folder_of(&source.path), Shelf::default())).collect();
        OpenCache { cache: self, kind, shelves }
    }
}

impl OpenCache<'_> {
    fn file(&self, folder: &Path) -> PathBuf {
        self.cache.folder.join(format!("{}-{}", self.kind, Id::of(folder.as_os_str().as_encoded_bytes())))
    }

    /// What must be unchanged for an entry to hold. A database has no stamp: its recent writes are in a second file.
    fn stamp(&self, source: &Source) -> Option<Id> {
        let modified = source.modified.filter(|time| time.elapsed().is_ok_and(|age| age > SETTLED_AFTER))?;
        if source.path.extension().is_some_and(|extension| extension == "db") {
            return None;
        }
        let nanoseconds = modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as u64;
        Some(
            self.cache
                .key
                .and_number(source.size)
                .and_number(nanoseconds)
                .and_number(source.changed)
                .and([u8::from(source.named)]),
        )
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, source: &Source) -> Option<T> {
        let folder = folder_of(&source.path);
        let stored = self.shelves.get(folder)?.stored.get_or_init(|| load(&self.file(folder)).unwrap_or_default().1);
        decode(&stored.get(&source.path).filter(|entry| Some(entry.stamp) == self.stamp(source))?.result)
    }

    pub(crate) fn put(&self, source: &Source, result: &impl Serialize) {
        if let (Some(shelf), Some(stamp), Some(result)) =
            (self.shelves.get(folder_of(&source.path)), self.stamp(source), encode(result))
        {
            shelf
                .fresh
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(source.path.clone(), Entry { stamp, result });
        }
    }

    /// Stores what is new, and drops whatever came from a transcript that is gone.
    pub(crate) fn close(mut self, sources: &[Source]) {
        let present: HashSet<&std::ffi::OsStr> = sources.iter().map(|source| source.path.as_os_str()).collect();
        let shelves: Vec<_> = self.shelves.drain().collect();
        let used = shelves.into_par_iter().map(|(folder, shelf)| {
            let fresh = shelf.fresh.into_inner().unwrap_or_default();
            let mut entries = shelf.stored.into_inner().unwrap_or_default();
            let before = entries.len();
            entries.retain(|path, _| present.contains(path.as_os_str()) || path.exists());
            if !fresh.is_empty() || entries.len() < before {
                entries.extend(fresh);
                save(&self.file(folder), folder, &entries);
            }
            self.file(folder)
        });
        let used: HashSet<PathBuf> = used.collect::<Vec<_>>().into_iter().collect();
        let files = fs::read_dir(&self.cache.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let others: Vec<PathBuf> = files.filter(|file| !used.contains(file)).collect();
        others.par_iter().filter(|file| is_outdated(file).unwrap_or(true)).for_each(|file| _ = fs::remove_file(file));
    }
}

/// Whether a cache file holds results from a deleted transcript. Deleting one changes its folder's time.
fn is_outdated(file: &Path) -> Option<bool> {
    let mut reader = BufReader::with_capacity(512, fs::File::open(file).ok()?);
    let written = reader.get_ref().metadata().ok()?.modified().ok()?;
    reader.read_exact(&mut [0; 8]).ok()?;
    let folder: PathBuf =
        bincode::serde::decode_from_std_read(&mut reader, bincode::config::standard().with_limit::<8192>()).ok()?;
    Some(folder.metadata().ok()?.modified().ok()? >= written && load(file)?.1.keys().any(|path| !path.exists()))
}

fn load(file: &Path) -> Option<(PathBuf, Entries)> {
    let bytes = fs::read(file).ok()?;
    let (checksum, body) = bytes.split_first_chunk()?;
    (Id::of(body).0 == u64::from_le_bytes(*checksum)).then(|| decode(body))?
}

fn save(file: &Path, folder: &Path, entries: &Entries) -> Option<()> {
    let body = encode(&(folder, entries))?;
    let content = [&Id::of(&body).0.to_le_bytes()[..], &body].concat();
    draft_beside(file, &content, Access::Private).ok()?.persist(file).ok().map(drop)
}

fn encode(value: &impl Serialize) -> Option<Vec<u8>> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).ok()
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    bincode::serde::decode_from_slice(bytes, bincode::config::standard()).ok().map(|(value, _)| value)
}
