//! The audit as terminal text, Markdown and CSV.

use super::Published;
use crate::output::{self, BOLD, DIM, GREEN, RED, YELLOW};
use anyhow::Result;
use serde_json::{Value, json};
use std::fmt::Write;
use stillroom::extract::audit::{Audit, Finding, SessionEntry, Tokens, Trend, WindowSource};
use stillroom::model::Time;
use stillroom::model::text::{count, file_name, one_line, plural};
use stillroom::render::{Templates, markdown};

const ROWS: usize = 8;

struct Table {
    title: &'static str,
    header: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn cost(tokens: &Tokens) -> String {
    let at_least = if tokens.output_is_lower_bound || !tokens.unpriced_models.is_empty() { "≥ " } else { "" };
    tokens.cost_usd.map_or_else(|| "unpriced".into(), |cost| format!("{at_least}${cost:.2}"))
}

fn headlines(Published { audit, changes, .. }: &Published) -> Vec<String> {
    let (totals, tokens) = (&audit.totals, &audit.totals.tokens);
    let assumed = audit
        .sessions
        .iter()
        .filter(|session| session.window_source == WindowSource::Assumed && session.peak_context > 0)
        .count();
    let lines = [
        format!(
            "{}, {}, {}, {}",
            plural(totals.sessions, "session"),
            plural(totals.prompts, "prompt"),
            plural(tokens.responses as usize, "response"),
            plural(totals.compactions, "compaction")
        ),
        format!(
            "{} healthy, {} degrading, {} rotting, {} unknown; the dumb zone starts at {} of the window",
            totals.healthy,
            totals.degrading,
            totals.rotting,
            totals.unknown,
            percent(audit.dumb_zone)
        ),
        format!(
            "Tokens: {} in, {}{} out, {} read from the cache ({} of input), {} written to it",
            count(tokens.input_tokens),
            if tokens.output_is_lower_bound { "at least " } else { "" },
            count(tokens.output_tokens),
            count(tokens.cache_read_tokens),
            percent(tokens.cache_hit_rate),
            count(tokens.cache_write_tokens),
        ),
        format!("Cost at list prices: {}", cost(tokens)),
    ];
    let unpriced = Some(&tokens.unpriced_models).filter(|models| !models.is_empty());
    let unpriced = unpriced
        .map(|models| one_line(&format!("No price for: {}", Vec::from_iter(models.iter().cloned()).join(", ")), 200));
    let assumed = (assumed > 0)
        .then(|| format!("The window of {} is assumed to be 200K; --window sets it", plural(assumed, "session")));
    lines.into_iter().chain(unpriced).chain(assumed).chain(changes.clone()).collect()
}

fn tables(audit: &Audit) -> Vec<Table> {
    let trends = |title, first, trends: &[Trend]| {
        let row = |trend: &Trend| {
            let counts = [trend.sessions, trend.degrading, trend.rotting].map(|number| number.to_string());
            let cost = if trend.cost_usd > 0.0 { format!("${:.2}", trend.cost_usd) } else { "–".into() };
            [
                &[one_line(file_name(&trend.name), 32)][..],
                &counts,
                &[
                    if trend.median_peak_share > 0.0 { percent(trend.median_peak_share) } else { "–".into() },
                    count(trend.tokens),
                    cost,
                ],
            ]
            .concat()
        };
        Table {
            title,
            header: vec![first, "sessions ", "degrading ", "rotting ", "median peak ", "tokens ", "cost "],
            rows: trends.iter().take(ROWS).map(row).collect(),
        }
    };
    let session = |session: &SessionEntry| {
        let window =
            format!("{} ({})", count(session.window), json!(session.window_source).as_str().unwrap_or_default());
        let numbers = [
            percent(session.peak_share),
            window,
            percent(session.dumb_zone_share),
            session.compactions.to_string(),
            cost(&session.tokens),
        ];
        [
            &[session.id.chars().take(13).collect(), Time::day(session.ended), session.verdict.name().into()][..],
            &numbers,
            &[one_line(&session.title, 40)],
        ]
        .concat()
    };
    let worst = audit.sessions.iter().filter(|session| session.peak_context > 0).take(ROWS).map(session).collect();
    let header =
        vec!["session", "date", "verdict", "peak ", "window", "in dumb zone ", "compactions ", "cost ", "about"];
    let weeks = &audit.trends.weeks;
    let mut tables = vec![
        Table { title: "Fullest sessions", header, rows: worst },
        trends("By week", "week of", &weeks[weeks.len().saturating_sub(ROWS)..]),
        trends("By project", "project", &audit.trends.projects),
        trends("By model", "model", &audit.trends.models),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

fn size(finding: &Finding) -> String {
    format!("{} tokens wasted in {}.", count(finding.wasted_tokens), plural(finding.sessions, "session"))
}

pub fn text(published: &Published) -> String {
    let mut text = format!("{BOLD}Context audit{BOLD:#}\n{}\n", headlines(published).join("\n"));
    for (index, finding) in published.audit.findings.iter().enumerate() {
        let heading = if index == 0 {
            format!(
                "\n{BOLD}What to fix{BOLD:#} {DIM}(a token is wasted once for each response that carries it){DIM:#}\n"
            )
        } else {
            String::new()
        };
        _ = writeln!(text, "{heading}{}. {BOLD}{}.{BOLD:#} {}", index + 1, finding.title, size(finding));
        finding.evidence.iter().take(2).for_each(|evidence| _ = writeln!(text, "   {DIM}{evidence}{DIM:#}"));
        _ = writeln!(text, "   → {}", finding.action);
    }
    for Table { title, header, rows } in tables(&published.audit) {
        let coloured = |cell: String| match [("healthy", GREEN), ("degrading", YELLOW), ("rotting", RED)]
            .iter()
            .find(|verdict| verdict.0 == cell)
        {
            Some((_, colour)) => format!("{colour}{cell}{colour:#}"),
            None => cell,
        };
        _ = write!(
            text,
            "\n{BOLD}{title}{BOLD:#}\n{}",
            output::table(&header, rows.into_iter().map(|row| row.into_iter().map(coloured).collect()))
        );
    }
    text + "\n`distill report SESSION` explains any one of them.\n"
}

pub fn markdown(published: &Published, templates: &Templates) -> Result<String> {
    let safe = |texts: &[String]| texts.iter().map(|text| markdown::cell(text, 400)).collect::<Vec<_>>();
    let finding = |finding: &Finding| json!({ "title": finding.title, "size": size(finding), "action": finding.action, "evidence": safe(&finding.evidence) });
    let table = |Table { title, header, rows }| json!({ "title": title, "header": Vec::from_iter(header.iter().map(|name| name.trim())), "rows": Vec::from_iter(rows.iter().map(|row| safe(row))) });
    let (findings, tables) = (
        Vec::from_iter(published.audit.findings.iter().map(finding)),
        Vec::from_iter(tables(&published.audit).into_iter().map(table)),
    );
    templates
        .render("audit", &json!({ "headlines": safe(&headlines(published)), "findings": findings, "tables": tables }))
}

pub fn csv(audit: &Audit) -> Result<String> {
    const COLUMNS: &str = "id agent project title started ended model prompts responses peak_context window window_source peak_share dumb_zone_share \
        verdict compactions input_tokens output_tokens output_is_lower_bound cache_read_tokens cache_write_tokens cache_hit_rate cost_usd path";
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.split(' '))?;
    for session in &audit.sessions {
        let fields = serde_json::to_value(session)?;
        writer.write_record(COLUMNS.split(' ').map(|column| match &fields[column] {
            // A spreadsheet would run such a cell as a formula.
            Value::String(text)
                if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
            {
                format!("'{text}")
            }
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
