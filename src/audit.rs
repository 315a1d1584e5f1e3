//! Auditing a [`History`], with the prices, windows and instruction files of this machine.

use crate::History;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use stillroom_extract::audit::{Audit, Auditor, Meter, Prices, Windows};
use stillroom_flow::gather;
use stillroom_read::{Environment, store};

/// A smaller instruction file cannot be heavy, so the tokeniser is not loaded for it.
const WORTH_COUNTING: u64 = 8_000;

pub fn auditor(history: &History, window: Option<u64>, dumb_zone: Option<f64>) -> Auditor {
    let settings = &history.settings;
    let claude = store::read_text(&history.environment.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"))
        .ok()
        .flatten();
    let claude: serde_json::Value = claude.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let large_variant = claude["model"].as_str().and_then(|model| model.strip_suffix("[1m]")).map(String::from);
    let windows = Windows { forced: window, by_model: settings.windows.clone(), large_variant };
    Auditor {
        prices: Prices(settings.prices.clone()),
        windows,
        dumb_zone: dumb_zone.unwrap_or(settings.dumb_zone),
        period: history.period,
    }
}

pub fn run(history: &History, auditor: Auditor) -> Result<Audit> {
    let (environment, counted) = (history.environment.clone(), Mutex::new(std::collections::HashMap::new()));
    let on_disk = move |agent: &str, folder: &str| {
        let heavy = instruction_files(agent, folder, &environment).into_iter().filter(|file| file.1 >= WORTH_COUNTING);
        let count = |path: &String| {
            store::read_text(Path::new(path)).ok().flatten().map_or(0, |text| stillroom_tokenise::count(&text) as u64)
        };
        heavy
            .filter_map(|(path, _)| Some((path.clone(), *counted.lock().ok()?.entry(path).or_insert_with_key(count))))
            .collect()
    };
    let audit = gather("audit", move |streams, out| out.emit(auditor.audit(streams, &on_disk)));
    Ok(history.drain(history.read(Arc::new(Meter)).then(audit))?.swap_remove(0))
}

/// The path and size in bytes of each instruction file that `agent` would load in `folder` today.
pub fn instruction_files(agent: &str, folder: &str, environment: &Environment) -> Vec<(String, u64)> {
    let folder = Path::new(folder);
    let (global, names): (PathBuf, &[&str]) = match agent {
        _ if !folder.is_absolute() || !folder.is_dir() => return Vec::new(),
        "claude-code" => (
            environment.folder("CLAUDE_CONFIG_DIR", ".claude").join("CLAUDE.md"),
            &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"],
        ),
        "codex" => (environment.folder("CODEX_HOME", ".codex").join("AGENTS.md"), &["AGENTS.md"]),
        "gemini" => (environment.home.join(".gemini/GEMINI.md"), &["GEMINI.md"]),
        _ => return Vec::new(),
    };
    let local = folder
        .ancestors()
        .flat_map(|above| names.iter().map(move |name| above.join(name)))
        .filter(|path| *path != global);
    let size = |path: PathBuf| {
        Some((
            path.to_str()?.to_owned(),
            path.metadata().ok().filter(|found| found.is_file() && found.len() <= 4 << 20)?.len(),
        ))
    };
    local.chain([global.clone()]).filter_map(size).collect()
}
