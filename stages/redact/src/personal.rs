//! What is no secret on one's own machine, but should not travel: e-mail addresses and home folders.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) fn emails(text: &str) -> impl Iterator<Item = Range<usize>> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)[\w.+-]+(?:@|%40)[A-Za-z0-9-]+(?:(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}\b|[A-Za-z0-9.-]*(?u:…))")
            .unwrap()
    });
    ADDRESS.find_iter(text).filter_map(|address| {
        let is_file = [".png", ".jpg", ".svg", ".webp", ".service"].iter().any(|end| address.as_str().ends_with(end));
        (!is_file && !address.as_str().starts_with("git@")).then(|| address.range())
    })
}

/// Writes `home`, and any folder shaped like a home on Linux, macOS or Windows, as `~`.
pub fn hide_home(text: &str, home: Option<&str>) -> String {
    static HOMES: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"[^\s/\\"'`<>:;,()\[\]|&*]+"#;
        let windows = format!(r"(?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]+Users[\\/]+(?:{name} {name}([\\/])|{name})");
        let slug = r"(?:[A-Z]-)?-(?:Users|home)-[A-Za-z0-9]+";
        let unix = format!(r"(?:(?:\.\./)+\.\.|/var)?/(?:Users|home)/{name}");
        Regex::new(&format!(r"(^|[^A-Za-z0-9_.~]|\\[nt])(?:{windows}|{unix}|{slug})")).unwrap()
    });
    let mut text = HOMES.replace_all(text, "$1~$2").into_owned();
    if let Some(home) = home.map(|home| home.trim_end_matches(['/', '\\'])).filter(|home| home.len() > 1) {
        let own = Regex::new(&format!(r"(^|[^A-Za-z0-9_.~]|\\[nt])(?:(?:\.\./)*\.\.)?{}(?-u:\b)", regex::escape(home)));
        text = own.map_or_else(|_| text.replace(home, "~"), |own| own.replace_all(&text, "$1~").into_owned());
    }
    text
}
