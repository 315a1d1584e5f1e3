//! What is no secret on one's own machine, but should not travel: e-mail addresses and home folders.

use regex::Regex;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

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

/// Gives a function that writes `home`, and any folder shaped like a home on Linux, macOS or Windows, as `~`.
pub fn home_hider(home: Option<&str>) -> impl Fn(&str) -> String {
    const BEFORE: &str = r"(^|[^A-Za-z0-9_.~]|\\[nt])";
    static HOMES: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"[^ \t\r\n/\\"'`<>:;,()\[\]|&*]+"#;
        let windows = format!(r"(?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]+Users[\\/]+(?:{name} {name}([\\/])|{name})");
        let unix = format!(r"(?:(?:\.\./)+\.\.|/var)?/(?:Users|home)/{name}");
        let slug = r"(?:[A-Z]-)?-(?:Users|home)-[A-Za-z0-9]+";
        Regex::new(&format!("{BEFORE}(?:{windows}|{unix}|{slug})")).unwrap()
    });
    let home = home.map(|home| home.trim_end_matches(['/', '\\'])).filter(|home| home.len() > 1);
    let own = OnceLock::new();
    move |text| {
        let has_any = text.contains("Users") || text.contains("home");
        let text = if has_any { HOMES.replace_all(text, "$1~$2") } else { text.into() };
        let Some(home) = home.filter(|home| text.contains(home)) else { return text.into() };
        let pattern = || Regex::new(&format!(r"{BEFORE}(?:(?:\.\./)*\.\.)?{}(?-u:\b)", regex::escape(home)));
        own.get_or_init(pattern)
            .as_ref()
            .map_or_else(|_| text.replace(home, "~"), |own| own.replace_all(&text, "$1~").into())
    }
}
