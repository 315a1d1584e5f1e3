//! A tale as a page. It needs no script, so a server can forbid them all.

use crate::page::{BASE_STYLE, script_json};
use anyhow::Result;
use handlebars::{Handlebars, handlebars_helper};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;
use serde_json::json;
use std::sync::LazyLock;
use stillroom_model::text;

const DATA_OPENING: &str = "<script type=\"application/json\" id=\"tale\">";

const DRAWN_BY: &str = concat!("<!-- drawn by distill ", env!("CARGO_PKG_VERSION"), " -->");

/// The stylesheet that every tale page holds, for a policy that allows it by its hash.
pub fn style() -> String {
    format!("{BASE_STYLE}{}", include_str!("../assets/tale.css"))
}

pub fn render(tale: &impl Serialize) -> Result<String> {
    static TEMPLATE: LazyLock<Handlebars> = LazyLock::new(|| {
        handlebars_helper!(markdown: |text: str| safe_html(text));
        handlebars_helper!(diff_lines: |text: str| diff_html(text));
        handlebars_helper!(count: |number: u64| text::count(number));
        handlebars_helper!(minutes: |seconds: u64| seconds.div_ceil(60));
        handlebars_helper!(dollars: |cost: f64| format!("${cost:.2}"));
        handlebars_helper!(day: |time: str| time.split('T').next());
        let mut registry = Handlebars::new();
        registry.register_helper("markdown", Box::new(markdown));
        registry.register_helper("diff_lines", Box::new(diff_lines));
        registry.register_helper("count", Box::new(count));
        registry.register_helper("minutes", Box::new(minutes));
        registry.register_helper("dollars", Box::new(dollars));
        registry.register_helper("day", Box::new(day));
        registry
            .register_template_string("tale", include_str!("../templates/tale.html.hbs"))
            .expect("every test of tales loads the template");
        registry
    });
    let data = format!("{DATA_OPENING}{}</script>{DRAWN_BY}", script_json(tale)?);
    Ok(TEMPLATE.render("tale", &json!({ "tale": tale, "style": style(), "data": data }))?)
}

/// False only for a page that says another version drew it.
pub fn is_drawn_as_now(page: &str) -> bool {
    page.contains(DRAWN_BY) || !page.contains("<!-- drawn by distill ")
}

/// The tale's JSON in a page that [`render`] made.
pub fn embedded(page: &str) -> Option<&str> {
    Some(page.split_once(DATA_OPENING)?.1.split_once("</script>")?.0)
}

/// Markdown as HTML in which raw HTML is text, and nothing links or loads.
fn safe_html(text: &str) -> String {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
        Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::End(TagEnd::Link | TagEnd::Image) => None,
        Event::Start(Tag::Table(columns)) => {
            Some(Event::Start(Tag::Table(vec![pulldown_cmark::Alignment::None; columns.len()])))
        }
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

fn diff_html(diff: &str) -> String {
    let line = |line: &str| {
        let class = if line.starts_with('+') {
            "added"
        } else if line.starts_with('-') {
            "removed"
        } else if line.starts_with(' ') {
            "same"
        } else {
            "note"
        };
        format!("<span class=\"{class}\">{}\n</span>", handlebars::html_escape(line))
    };
    diff.lines().map(line).collect()
}

#[test]
fn markdown_cannot_run_link_or_load() {
    assert_eq!(
        safe_html("**a** <img src=x> [b](javascript:c) ![d](https://e)"),
        "<p><strong>a</strong> &lt;img src=x&gt; b d</p>\n"
    );
}
