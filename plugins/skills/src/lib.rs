//! Placing the skills in an agent's folders, and taking them away again, without losing local edits.

mod hook;

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use stillroom_model::Id;
use stillroom_read::Environment;
use stillroom_read::store::{self, Access};

macro_rules! skills {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../skills/", $name, "/SKILL.md")))),*] };
}

const SKILLS: [(&str, &str); 5] =
    skills!("distill", "distill-report", "distill-story", "distill-archive", "distill-seal");
/// Beside each skill: the hash of what was installed, which tells a later run whether it was edited.
const RECEIPT: &str = ".installed";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Cursor,
}

/// Where one agent looks for skills and hooks.
pub struct Place {
    agent: Agent,
    skills: PathBuf,
    hooks: PathBuf,
}

impl Agent {
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Cursor];

    pub fn name(self) -> &'static str {
        ["claude-code", "codex", "cursor"][self as usize]
    }

    pub fn home(self, environment: &Environment) -> PathBuf {
        match self {
            Self::ClaudeCode => environment.folder("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => environment.folder("CODEX_HOME", ".codex"),
            Self::Cursor => environment.home.join(".cursor"),
        }
    }

    /// The user's folders, or else those of `project`.
    pub fn place(self, environment: &Environment, project: Option<&Path>) -> Place {
        let own = project.map_or_else(
            || self.home(environment),
            |project| project.join([".claude", ".codex", ".cursor"][self as usize]),
        );
        let skills =
            if self == Self::Codex { project.unwrap_or(&environment.home).join(".agents") } else { own.clone() }
                .join("skills");
        // A hook names this machine's binary, so in a project it goes in the file that is not committed.
        let claude_settings = if project.is_some() { "settings.local.json" } else { "settings.json" };
        Place {
            agent: self,
            skills,
            hooks: own.join(if self == Self::ClaudeCode { claude_settings } else { "hooks.json" }),
        }
    }
}

impl Place {
    /// Installs or removes each skill, and says what happened to each.
    pub fn set_skills(&self, installed: bool) -> Result<Vec<String>> {
        let mut report = Vec::new();
        for (name, text) in SKILLS {
            let folder = self.skills.join(name);
            let (file, receipt) = (folder.join("SKILL.md"), folder.join(RECEIPT));
            let (current, noted) = (store::read_text(&file)?, store::read_text(&receipt)?);
            let verb = match &current {
                Some(current) if current != text && noted != Some(Id::of(current).to_string()) => "kept your edited",
                _ if installed => {
                    store::replace(&file, text.as_bytes(), Access::Usual)?;
                    store::replace(&receipt, Id::of(text).to_string().as_bytes(), Access::Usual)?;
                    "installed"
                }
                Some(_) => {
                    fs::remove_file(&file).with_context(|| format!("cannot delete {}", file.display()))?;
                    // The folder stays if the user put anything else in it.
                    _ = (fs::remove_file(receipt), fs::remove_dir(folder));
                    "removed"
                }
                None => continue,
            };
            report.push(format!("{verb} {}", file.display()));
        }
        Ok(report)
    }
}
