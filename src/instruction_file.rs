//! CLAUDE.md and its kin on disk: what each starts as, what its agent reads beside it, and saving it safely.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use stillroom_read::Environment;
use stillroom_read::store::{self, Access};
use stillroom_render::instructions::{Document, Plan};

/// Claude Code follows imports this deep.
const IMPORT_DEPTH: usize = 4;
const CURSOR_HEADER: &str = "---\ndescription: Standing rules for this project\nalwaysApply: true\n---\n";

#[derive(Default)]
pub struct InstructionFile {
    pub path: PathBuf,
    /// The bytes that were read; `None` if there is no such file yet.
    pub original: Option<Vec<u8>>,
    /// The text of the other files that the agent loads with this one.
    pub elsewhere: String,
}

impl InstructionFile {
    pub fn open(path: &Path, environment: &Environment) -> Result<Self> {
        let original = store::read_if_present(path)?;
        let (folder, name) = (store::folder_of(path), path.file_name().unwrap_or_default());
        let mut pending: Vec<PathBuf> = match name.to_str() {
            Some("AGENTS.md") => vec![environment.folder("CODEX_HOME", ".codex").join("AGENTS.md")],
            Some("GEMINI.md") => vec![environment.home.join(".gemini/GEMINI.md")],
            _ if is_cursor_rule(path) => vec![folder.join("../../AGENTS.md")],
            _ => {
                let global = environment.folder("CLAUDE_CONFIG_DIR", ".claude");
                let rules = [global.join("rules"), folder.join(".claude/rules")]
                    .into_iter()
                    .flat_map(|rules| rules.read_dir().into_iter().flatten().flatten());
                let beside = ["AGENTS.md", ".claude/CLAUDE.md"]
                    .into_iter()
                    .chain((name == "CLAUDE.local.md").then_some("CLAUDE.md"));
                beside
                    .map(|name| folder.join(name))
                    .chain([global.join("CLAUDE.md")])
                    .chain(rules.map(|rule| rule.path()))
                    .collect()
            }
        };
        pending.extend(imports(
            &String::from_utf8_lossy(original.as_deref().unwrap_or_default()),
            folder,
            &environment.home,
        ));
        // Either of CLAUDE.md and AGENTS.md may be a link to the other.
        let (mut seen, mut elsewhere): (Vec<PathBuf>, _) =
            (dunce::canonicalize(path).into_iter().collect(), String::new());
        for _ in 0..IMPORT_DEPTH {
            for file in std::mem::take(&mut pending).iter().filter_map(|file| dunce::canonicalize(file).ok()) {
                let is_loaded = !seen.contains(&file) && file.metadata().is_ok_and(|found| found.len() <= 4 << 20);
                if let Some(text) = is_loaded.then(|| store::read_text(&file).ok()).flatten().flatten() {
                    pending.extend(imports(&text, store::folder_of(&file), &environment.home));
                    elsewhere.extend([&text, "\n"]);
                }
                seen.push(file);
            }
        }
        Ok(Self { path: path.into(), original, elsewhere })
    }

    pub fn document(&self) -> Result<Document> {
        let has_agents_file = store::folder_of(&self.path).join("AGENTS.md").is_file();
        let start = match self.path.file_name().and_then(|name| name.to_str()) {
            // Claude Code stops reading AGENTS.md as soon as one of these exists.
            Some("CLAUDE.md" | "CLAUDE.local.md") if has_agents_file => "@AGENTS.md\n",
            _ if is_cursor_rule(&self.path) => CURSOR_HEADER,
            _ => "",
        };
        Document::parse(self.original.as_deref().unwrap_or(start.as_bytes()))
            .with_context(|| format!("{} was left as it is", self.path.display()))
    }

    /// What saving `plan` would change, as a unified diff.
    pub fn diff(&self, plan: &Plan) -> String {
        let old = String::from_utf8_lossy(self.original.as_deref().unwrap_or_default());
        let new = if plan.is_changed {
            String::from_utf8_lossy(&plan.document.to_bytes()).into_owned()
        } else {
            old.to_string()
        };
        let name = self.path.to_string_lossy();
        let name = name.trim_start_matches("./").trim_start_matches('/');
        let from = if self.original.is_some() { format!("a/{name}") } else { "/dev/null".into() };
        similar::TextDiff::from_lines(&*old, &*new).unified_diff().header(&from, &format!("b/{name}")).to_string()
    }

    /// Writes the plan if it changes anything, and says whether it did.
    pub fn save(&self, plan: &Plan) -> Result<bool> {
        if !plan.is_changed {
            return Ok(false);
        }
        let (content, target) = (plan.document.to_bytes(), store::resolve_links(&self.path)?);
        store::create_folder(store::folder_of(&target), Access::Usual)
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        let _lock = store::lock(store::folder_of(&target))?;
        let current = store::read_if_present(&self.path)?;
        if current.as_ref() == Some(&content) {
            return Ok(false);
        }
        ensure!(
            current == self.original,
            "{} was changed by something else during the run and was left as it is; run again",
            self.path.display()
        );
        store::replace(&self.path, &content, Access::Usual).map(|()| true)
    }
}

fn is_cursor_rule(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "mdc")
}

/// The files that `@path` imports outside code.
fn imports(text: &str, folder: &Path, home: &Path) -> Vec<PathBuf> {
    let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
    let paths =
        prose.flat_map(str::split_whitespace).filter_map(|word| word.trim_start_matches('\u{feff}').strip_prefix('@'));
    paths
        .map(|path| path.trim_end_matches(['.', ',', ')']))
        .map(|path| path.strip_prefix("~/").map_or_else(|| folder.join(path), |rest| home.join(rest)))
        .collect()
}
