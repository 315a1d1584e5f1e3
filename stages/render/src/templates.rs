use anyhow::{Context, Result, bail};
use handlebars::{Handlebars, no_escape};
use serde::Serialize;
use std::collections::BTreeMap;

const BUILT_IN: [(&str, &str); 5] = [
    ("pr", include_str!("../templates/pr.md.hbs")),
    ("handoff", include_str!("../templates/handoff.md.hbs")),
    ("archive", include_str!("../templates/archive.md.hbs")),
    ("instructions", include_str!("../templates/instructions.md.hbs")),
    ("audit", include_str!("../templates/audit.md.hbs")),
];

/// The Markdown templates, some of which the user may have replaced.
#[derive(Clone, Debug, Default)]
pub struct Templates {
    own: BTreeMap<String, String>,
}

impl Templates {
    pub fn replace(&mut self, name: &str, source: String) -> Result<()> {
        if BUILT_IN.iter().all(|known| known.0 != name) {
            bail!("there is no template `{name}`; the names are {}", BUILT_IN.map(|known| known.0).join(", "));
        }
        self.own.insert(name.into(), source);
        Ok(())
    }

    /// Values go in as they are: callers pass text through [`crate::markdown`] first.
    pub fn render(&self, name: &str, data: &impl Serialize) -> Result<String> {
        let built_in = || BUILT_IN.iter().find(|known| known.0 == name).map(|known| known.1);
        let source = self.own.get(name).map(String::as_str).or_else(built_in).context("no such template")?;
        let mut registry = Handlebars::new();
        registry.register_escape_fn(no_escape);
        registry.register_partial("list", include_str!("../templates/list.md.hbs"))?;
        let text = registry.render_template(source, data).with_context(|| format!("in the template `{name}`"))?;
        Ok(format!("{}\n", text.trim_end()))
    }
}
