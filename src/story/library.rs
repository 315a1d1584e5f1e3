//! A folder of story pages with an index. `library.json` lists what was written, and only that is ever deleted.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use stillroom_extract::story::{Ending, Story};
use stillroom_model::text::{one_line, slug};
use stillroom_model::{Id, Time};
use stillroom_read::store::{self, Access};
use stillroom_render::Page;
use stillroom_render::page::script_json;

pub const DEFAULT_FOLDER: &str = ".session-stories";
pub const INDEX: &str = "index.html";
const MANIFEST: &str = "library.json";
/// Pages load this for their switcher, which a script can do over `file://` and a fetch cannot.
const SWITCHER: &str = "library.js";
const VERSION: u32 = 1;

#[derive(Default, Deserialize, Serialize)]
struct Manifest {
    version: u32,
    stories: Vec<Entry>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Entry {
    pub id: String,
    /// The ids of all sessions that the page tells.
    pub parts: Vec<String>,
    pub file: String,
    pub date: Option<Time>,
    pub title: String,
    pub outcome: Ending,
    pub summary: String,
    pub turns: usize,
    pub files: usize,
    pub added: u32,
    pub removed: u32,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
    /// Identifies the transcripts and options that the page was made from.
    pub stamp: Id,
    /// It has summaries that someone wrote, which a bulk run never replaces.
    pub curated: bool,
}

/// An open library. No other run can change it meanwhile.
pub struct Library {
    pub folder: PathBuf,
    manifest: Manifest,
    _lock: File,
}

impl Library {
    pub fn open(folder: &Path) -> Result<Self> {
        store::create_folder(folder, Access::Private).with_context(|| format!("cannot create {}", folder.display()))?;
        let lock = store::lock(folder)?;
        let manifest = match store::read_text(&folder.join(MANIFEST))? {
            Some(text) => serde_json::from_str(&text)
                .with_context(|| format!("cannot read {}", folder.join(MANIFEST).display()))?,
            None => Manifest::default(),
        };
        let mut library = Self { folder: folder.into(), manifest, _lock: lock };
        ensure!(library.manifest.version <= VERSION, "{} was written by a newer distill; upgrade", folder.display());
        // A library may come with a cloned repository, so its own names are not trusted to stay inside it.
        let is_link = [INDEX, MANIFEST, SWITCHER].iter().any(|name| folder.join(name).is_symlink());
        let escapes = |entry: &Entry| entry.file.contains(['/', '\\', ':']) || !entry.file.ends_with(".html");
        ensure!(
            !is_link && !library.manifest.stories.iter().any(escapes),
            "{} points at files outside itself",
            folder.display()
        );
        if library.manifest.version == 0 {
            ensure!(
                !folder.join(INDEX).exists() && !folder.join(SWITCHER).exists(),
                "{} already has an {INDEX} or {SWITCHER} that is not a library's",
                folder.display()
            );
            if fs::read_dir(folder)?.next().is_none() {
                store::create(&folder.join(".gitignore"), b"*\n")?;
            }
            library.save()?;
        }
        Ok(library)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.manifest.stories
    }

    /// Writes a story's page. It is safe to do for many at once; [`Self::add`] then lists each.
    pub fn write(&self, story: Story, stamp: Id) -> Result<Entry> {
        // The hash tells apart ids that start alike.
        let id = format!("{}-{:04x}", slug(&story.id, 8), Id::of(&story.id).0 as u16);
        let (added, removed) = story.lines();
        let entry = Entry {
            file: format!("{}-{id}-{}.html", Time::day(story.started), slug(&story.title, 50)),
            id: story.id.clone(),
            parts: story.parts.iter().map(|part| part.id.clone()).collect(),
            date: story.started,
            title: story.title.clone(),
            outcome: story.outcome.status,
            summary: one_line(story.best_summary(), 400),
            turns: story.turns.len(),
            files: story.project_files().count(),
            added,
            removed,
            tokens: story.tokens(),
            cost_usd: story.cost_usd(),
            curated: story.missing_summaries().len() <= story.turns.len(),
            stamp,
        };
        let path = self.folder.join(&entry.file);
        ensure!(!path.is_symlink(), "{} is a link, and was left as it is", path.display());
        store::replace(&path, super::page(story, true)?.as_bytes(), Access::Private)?;
        Ok(entry)
    }

    /// Lists a page in place of any earlier one about the same sessions.
    pub fn add(&mut self, entry: Entry) -> Result<()> {
        let replaced: Vec<Entry> =
            self.manifest.stories.extract_if(.., |old| old.id == entry.id || entry.parts.contains(&old.id)).collect();
        replaced.iter().filter(|old| old.file != entry.file).try_for_each(|old| self.remove_page(old))?;
        self.manifest.stories.push(entry);
        Ok(())
    }

    /// Deletes the stories with these ids, or starts of ids, and says how many. With no ids it deletes all.
    pub fn delete(&mut self, ids: &[String]) -> Result<usize> {
        let mut doomed = Vec::new();
        for id in ids {
            let exact = self.entries().iter().find(|entry| entry.id == *id);
            let near = self
                .entries()
                .iter()
                .filter(|entry| !id.is_empty() && entry.parts.iter().any(|part| part.starts_with(id)));
            match (exact, &near.collect::<Vec<_>>()[..]) {
                (Some(entry), _) | (None, &[entry]) => doomed.push(entry.id.clone()),
                (None, []) => bail!("{} has no story `{id}`", self.folder.display()),
                (None, _) => bail!("more than one story starts with `{id}`; give more of the id"),
            }
        }
        let gone: Vec<Entry> =
            self.manifest.stories.extract_if(.., |entry| ids.is_empty() || doomed.contains(&entry.id)).collect();
        gone.iter().try_for_each(|entry| self.remove_page(entry)).map(|()| gone.len())
    }

    fn remove_page(&self, entry: &Entry) -> Result<()> {
        let path = self.folder.join(&entry.file);
        if path.exists() {
            fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))
        } else {
            Ok(())
        }
    }

    pub fn save(&mut self) -> Result<()> {
        self.manifest.version = VERSION;
        self.manifest.stories.sort_by(|a, b| (b.date, &b.id).cmp(&(a.date, &a.id)));
        let custom = (!self.folder.ends_with(DEFAULT_FOLDER)).then(|| std::path::absolute(&self.folder)).transpose()?;
        let index = serde_json::json!({ "stories": self.entries(), "library": custom.map(|folder| folder.to_string_lossy().into_owned()) });
        let links: Vec<_> = self.entries().iter().map(|entry| serde_json::json!({ "id": entry.id, "file": entry.file, "title": entry.title, "date": entry.date })).collect();
        let files = [
            (MANIFEST, serde_json::to_string_pretty(&self.manifest)?),
            (SWITCHER, format!("window.storyLibrary = {};\n", script_json(&links)?)),
            (INDEX, Page::Library.render("Session stories", &index)?),
        ];
        files.iter().try_for_each(|(name, content)| {
            store::replace(&self.folder.join(name), content.as_bytes(), Access::Private)
        })
    }
}
