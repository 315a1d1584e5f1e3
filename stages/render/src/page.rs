//! Self-contained pages. All share one stylesheet and one set of helpers; each adds its own.

use anyhow::Result;
use handlebars::Handlebars;
use serde::Serialize;
use serde_json::json;

const SHELL: &str = include_str!("../templates/page.html.hbs");
pub const BASE_STYLE: &str = include_str!("../assets/base.css");
const BASE_SCRIPT: &str = include_str!("../assets/base.js");

macro_rules! assets {
    ($($file:literal),*) => { &[$(include_str!(concat!("../assets/", $file))),*] };
}

/// The pages that a script draws from data embedded in them.
#[derive(Clone, Copy)]
pub enum Page {
    Dashboard,
    Report,
    Story,
    Library,
}

impl Page {
    /// Its own styles and scripts, in the order in which they load.
    fn assets(self) -> [&'static [&'static str]; 2] {
        match self {
            Self::Dashboard => [assets!("charts.css", "dashboard.css"), assets!("charts.js", "dashboard.js")],
            Self::Report => [
                assets!("charts.css", "report.css"),
                assets!("charts.js", "report/timeline.js", "report/history.js", "report/main.js"),
            ],
            Self::Story => [
                assets!("story.css"),
                assets!(
                    "story/syntax.js",
                    "story/diff.js",
                    "story/review.js",
                    "story/files.js",
                    "story/narrative.js",
                    "story/report.js",
                    "story/main.js"
                ),
            ],
            Self::Library => [assets!("library.css"), assets!("library.js")],
        }
    }

    pub fn render(self, title: &str, data: &impl Serialize) -> Result<String> {
        const DATA: &str = "\0data\0";
        let [styles, scripts] = self.assets();
        let (style, script) =
            (format!("{BASE_STYLE}{}", styles.concat()), format!("{BASE_SCRIPT}{}", scripts.concat()));
        let shell = Handlebars::new().render_template(
            SHELL,
            &json!({ "title": title.replace('\0', ""), "style": style, "script": script, "data": DATA }),
        )?;
        // The data can be tens of megabytes, so it bypasses the template engine.
        Ok(shell.replacen(DATA, &script_json(data)?, 1))
    }
}

/// JSON that cannot end the script element around it.
pub fn script_json(data: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(data)?.replace('<', "\\u003c"))
}
