//! The user's `config.toml`, overlaid by the project's `distill.toml`. `docs/settings.md` lists the keys.

use crate::Folder;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use stillroom_extract::audit::Price;
use stillroom_extract::rules::{Topic, TopicFile};
use stillroom_model::Id;
use stillroom_rank::Bar;
use stillroom_read::{Environment, store};
use stillroom_render::Templates;
use toml::{Table, Value};

const VERSION: u32 = 1;
/// A repository may come from anyone, so its file can neither run a program nor choose a server.
const USER_ONLY: [&str; 3] = ["stages", "stage_timeout", "url"];

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub version: u32,
    pub budget: usize,
    pub similarity: f32,
    pub bar: Bar,
    pub ignore: Vec<String>,
    pub words: BTreeMap<String, String>,
    pub topic: Vec<Topic>,
    pub redact: Vec<String>,
    pub templates: BTreeMap<String, PathBuf>,
    pub stages: Vec<String>,
    pub stage_timeout: u64,
    pub dumb_zone: f64,
    /// Context windows by model.
    pub windows: BTreeMap<String, u64>,
    pub prices: BTreeMap<String, Price>,
    pub url: Option<String>,
    pub publisher: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            budget: 4000,
            similarity: stillroom_cluster::DEFAULT_THRESHOLD,
            bar: Bar::default(),
            ignore: Vec::new(),
            words: BTreeMap::new(),
            topic: Vec::new(),
            redact: Vec::new(),
            templates: BTreeMap::new(),
            stages: Vec::new(),
            stage_timeout: 30,
            dumb_zone: 0.4,
            windows: BTreeMap::new(),
            prices: BTreeMap::new(),
            url: None,
            publisher: None,
        }
    }
}

impl Settings {
    pub fn load(environment: &Environment, project: Option<&Path>) -> Result<Self> {
        let user = (Folder::Config.path(environment).join("config.toml"), None);
        let mut merged = Table::new();
        for (path, confined_to) in [user].into_iter().chain(project.map(|root| (root.join("distill.toml"), Some(root))))
        {
            overlay(&mut merged, read(&path, confined_to).with_context(|| format!("in {}", path.display()))?);
        }
        Ok(merged.try_into()?)
    }

    /// The settings that hold in the working folder.
    pub fn here(environment: &Environment) -> Result<Self> {
        Self::load(
            environment,
            Some(&stillroom_read::Project::containing(&std::env::current_dir()?, &environment.home).checkout),
        )
    }

    pub fn topics(&self) -> TopicFile {
        TopicFile { words: self.words.clone(), topic: self.topic.clone() }
    }

    pub fn templates(&self) -> Result<Templates> {
        let mut templates = Templates::default();
        for (name, path) in &self.templates {
            templates.replace(
                name,
                store::read_text(path)?.with_context(|| format!("there is no template at {}", path.display()))?,
            )?;
        }
        Ok(templates)
    }

    /// Changes with every setting that shapes what is kept of a transcript.
    pub fn fingerprint(&self) -> Id {
        Id::of(serde_json::json!([self.ignore, self.words, self.topic, self.redact]).to_string())
    }
}

fn read(path: &Path, confined_to: Option<&Path>) -> Result<Table> {
    let is_inside =
        |path: &Path| confined_to.is_none_or(|root| dunce::canonicalize(path).is_ok_and(|real| real.starts_with(root)));
    ensure!(!path.exists() || is_inside(path), "it links to a file outside the project");
    let Some(text) = store::read_text(path)? else { return Ok(Table::new()) };
    let mut table: Table = text.parse()?;
    ensure!(
        table.get("version").and_then(Value::as_integer).is_none_or(|version| version <= VERSION.into()),
        "it is for a newer distill; upgrade"
    );
    if let Some(key) = USER_ONLY.iter().find(|key| confined_to.is_some() && table.contains_key(**key)) {
        bail!("`{key}` may be set only in your own config.toml, not by a project");
    }
    let settings: Settings = toml::from_str(&text).map_err(with_suggestion)?;
    ensure!(
        (0.01..=1.0).contains(&settings.dumb_zone) && (0.01..=1.0).contains(&settings.similarity),
        "`dumb_zone` and `similarity` lie between 0.01 and 1"
    );
    let Bar { topic, routine, other, .. } = settings.bar;
    ensure!([topic, routine, other].iter().all(|bar| *bar >= 0.0), "a `bar` cannot be negative");
    ensure!(!settings.windows.values().any(|&tokens| tokens == 0), "a window cannot be 0 tokens");
    for (name, template) in settings.templates {
        let template = store::folder_of(path).join(template);
        ensure!(is_inside(&template), "the template `{name}` must be a file inside the project");
        table["templates"][&name] = template.to_string_lossy().as_ref().into();
    }
    Ok(table)
}

/// Lists grow, tables merge, and other values are replaced.
fn overlay(base: &mut Table, top: Table) {
    for (key, value) in top {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(top)) => overlay(base, top),
            (Some(Value::Array(base)), Value::Array(top)) => base.extend(top),
            (_, value) => _ = base.insert(key, value),
        }
    }
}

fn with_suggestion(error: toml::de::Error) -> anyhow::Error {
    let mut names = error.message().split('`').skip(1).step_by(2);
    let unknown = names.next().filter(|_| error.message().starts_with("unknown field"));
    match unknown.and_then(|unknown| Some((unknown, closest(unknown, names)?))) {
        Some((unknown, meant)) => anyhow!("unknown key `{unknown}`; did you mean `{meant}`?"),
        None => error.into(),
    }
}

/// The name that was most likely meant, if any is near.
pub fn closest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = names.map(|name| (strsim::jaro_winkler(typed, name), name));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
