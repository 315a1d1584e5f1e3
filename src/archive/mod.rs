//! Hand-off archives: what another session or machine needs in order to resume the work.

mod contents;
mod verify;

pub use verify::{Verified, verify};

use anyhow::{Context, Result, ensure};
use contents::Part;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::{Path, PathBuf};
use stillroom_extract::story::Story;
use stillroom_extract::transcript::Transcript;
use stillroom_model::text::slug;
use stillroom_model::{Id, Time};
use stillroom_read::store::{self, Access};
use stillroom_render::Templates;

const VERSION: u32 = 1;
const HEADER: &str = "<!-- distill:archive ";

/// What an archive says about itself, on its second line.
#[derive(Clone, Deserialize, Serialize)]
pub struct Header {
    pub version: u32,
    /// A hash of the session's id.
    pub session: Id,
    pub sequence: u32,
    pub incremental: bool,
    /// How much of the transcript it covers, and the SHA-256 of those bytes.
    pub bytes: u64,
    pub sha256: String,
    pub turns: usize,
}

impl Header {
    pub fn of(archive: &str) -> Result<Self> {
        let line = archive
            .lines()
            .find_map(|line| line.strip_prefix(HEADER)?.trim_end().strip_suffix("-->"))
            .context("it is not a distill archive")?;
        let version = serde_json::from_str::<serde_json::Value>(line)?["version"].as_u64();
        ensure!(version <= Some(VERSION.into()), "it was written by a newer distill; upgrade");
        Ok(serde_json::from_str(line)?)
    }
}

/// The SHA-256 of a regular file's first `limit` bytes, and how many there were.
pub fn hash_file(path: &Path, limit: u64) -> Option<(String, u64)> {
    let (mut hasher, file) = (Sha256::new(), path.is_file().then(|| std::fs::File::open(path).ok())??);
    let length = std::io::copy(&mut std::io::BufReader::with_capacity(1 << 18, file.take(limit)), &mut hasher).ok()?;
    Some((format!("{:x}", hasher.finalize()), length))
}

pub struct Archive<'a> {
    pub story: &'a Story,
    pub transcript: &'a Transcript,
    pub templates: &'a Templates,
    pub budget: Option<usize>,
    /// The home folder to hide, unless redaction is off.
    pub home: Option<&'a str>,
}

pub struct Written {
    pub path: PathBuf,
    pub header: Header,
    /// Why a full archive was written although an incremental one was asked for.
    pub fallback: Option<&'static str>,
}

impl Archive<'_> {
    /// Adds the next archive of this session to `folder`.
    pub fn write_into(&self, folder: &Path, incremental: bool, is_verified: bool) -> Result<Written> {
        store::create_folder(folder, Access::Private).with_context(|| format!("cannot create {}", folder.display()))?;
        let (_lock, mut header) = (store::lock(folder)?, self.header());
        let hint = slug(&self.story.id, 8);
        let files = folder
            .read_dir()?
            .flatten()
            .filter(|file| file.file_name().to_string_lossy().contains(&format!("-{hint}-")));
        let earlier = files
            .filter_map(|file| Header::of(&store::read_text(&file.path()).ok()??).ok())
            .filter(|earlier| earlier.session == header.session);
        let earlier = earlier.max_by_key(|earlier| earlier.sequence);
        let is_intact = |earlier: &Header| {
            hash_file(Path::new(&self.transcript.session.path), earlier.bytes)
                .is_some_and(|now| now.0 == earlier.sha256)
        };
        let fallback = match &earlier {
            _ if !incremental => None,
            _ if !is_verified => Some("the session's identity is not verified; name the SESSION"),
            None => Some("there is no earlier archive of this session"),
            Some(earlier) => (!is_intact(earlier))
                .then_some("the part of the transcript that the earlier archive covers has changed"),
        };
        (header.sequence, header.incremental) =
            (earlier.as_ref().map_or(1, |earlier| earlier.sequence + 1), incremental && fallback.is_none());
        // The last turn covered may have gone on since, so it is told again.
        let text = self.render(
            &header,
            earlier.filter(|_| header.incremental).map_or(0, |earlier| earlier.turns.saturating_sub(1)),
        )?;
        let (time, mode) = (
            Time::now().timestamp().strftime("%Y%m%dT%H%M%SZ"),
            if header.incremental { "incremental" } else { "full" },
        );
        let path = folder.join(format!("{time}-{hint}-{mode}-{:03}.md", header.sequence));
        store::create(&path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Written { path, header, fallback })
    }

    /// A full archive that belongs to no sequence.
    pub fn text(&self) -> Result<String> {
        self.render(&self.header(), 0)
    }

    fn header(&self) -> Header {
        let (sha256, bytes) = hash_file(Path::new(&self.transcript.session.path), u64::MAX).unwrap_or_default();
        Header {
            version: VERSION,
            session: Id::of(&self.story.id),
            sequence: 1,
            incremental: false,
            bytes,
            sha256,
            turns: self.story.turns.len(),
        }
    }

    fn render(&self, header: &Header, from_turn: usize) -> Result<String> {
        let (introduction, sections) = (
            contents::introduction(self.story, header, from_turn),
            contents::sections(self.story, self.transcript, from_turn),
        );
        let header = format!("{HEADER}{} -->", serde_json::to_string(header)?);
        let hide_home = self.home.map(|home| stillroom_redact::home_hider(Some(home)));
        let with_share = |share: usize| -> Result<String> {
            let [session_full, context_updates] =
                sections.each_ref().map(|parts| parts.iter().map(|part: &Part| part.cut(share)).collect::<Vec<_>>());
            let text = self.templates.render("archive", &json!({ "header": header, "introduction": introduction, "session_full": session_full, "context_updates": context_updates }))?;
            Ok(hide_home.as_ref().map(|hide| hide(&text)).unwrap_or(text))
        };
        let Some(budget) = self.budget else { return with_share(contents::WHOLE) };
        let shares: Vec<usize> = (0..=contents::WHOLE).collect();
        let fitting = shares
            .partition_point(|&share| with_share(share).is_ok_and(|text| stillroom_tokenise::fits(&text, budget)));
        ensure!(
            fitting > 0,
            "--budget {budget} is too small: this archive needs at least {} tokens",
            stillroom_tokenise::count(&with_share(0)?)
        );
        with_share(fitting - 1)
    }
}
