//! What to fix. A token is wasted once for every response that had to carry it.

use super::ledger::Conversation;
use super::rows::LoadKind;
use super::{BYTES_PER_TOKEN, InstructionFiles, LARGEST_FLOOR};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use stillroom_model::Time;
use stillroom_model::text::{count, one_line, plural};

/// About what an agent's own prompt and tools take.
const LEAN_FLOOR: u64 = 20_000;
/// About two hundred lines.
const LEAN_INSTRUCTIONS: u64 = 2_500;
const CACHE_LIFE: i64 = 5 * Time::MINUTE;
const EXAMPLES: usize = 5;

#[derive(Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub title: &'static str,
    pub wasted_tokens: u64,
    pub sessions: usize,
    /// The worst cases.
    pub evidence: Vec<String>,
    pub action: &'static str,
}

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
enum Kind {
    Floor,
    Load(LoadKind),
    Idle,
}

impl Kind {
    /// Its name in JSON, its title and its remedy.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Floor => [
                "fixed_floor",
                "Sessions start heavy",
                "Switch off the MCP servers, plugins and memory files that this work does not need.",
            ],
            Self::Idle => [
                "idle_cache_misses",
                "The cache expired during breaks",
                "Before a long break, compact or finish; afterwards, start a fresh session.",
            ],
            Self::Load(LoadKind::Instructions) => [
                "instruction_files",
                "Instruction files are heavy",
                "Cut each to about 200 lines, and move the rest to files that are read on demand.",
            ],
            Self::Load(LoadKind::Skill) => [
                "unused_skills",
                "Skills are listed but never used",
                "Uninstall them, or enable them only in the projects that use them.",
            ],
            Self::Load(LoadKind::Server) => [
                "unused_servers",
                "MCP servers are listed but never used",
                "Remove them, or enable them only in the projects that use them.",
            ],
            Self::Load(LoadKind::Reread) => [
                "repeated_reads",
                "Files are read again and again",
                "Split these files, or have the agent read only the lines it needs.",
            ],
            Self::Load(LoadKind::Paste) => [
                "oversized_pastes",
                "Large pastes stay in the context",
                "Save long logs to a file, and let the agent search it.",
            ],
            Self::Load(LoadKind::Output) => [
                "oversized_results",
                "Large tool results stay in the context",
                "Ask for quiet flags, filters or line ranges, or hand the search to a subagent.",
            ],
        }
    }
}

/// The cases of one kind that share a name.
#[derive(Default)]
struct Case<'a> {
    wasted: u64,
    times: usize,
    largest: u64,
    worst_session: &'a str,
}

#[derive(Default)]
struct Cases<'a> {
    by_name: HashMap<(Kind, &'a str), Case<'a>>,
    sessions: HashSet<(Kind, &'a str)>,
}

impl<'a> Cases<'a> {
    fn add(&mut self, kind: Kind, name: &'a str, session: &'a str, tokens: u64, wasted: u64) {
        if wasted > 0 {
            let case = self.by_name.entry((kind, name)).or_default();
            (case.wasted, case.times) = (case.wasted + wasted, case.times + 1);
            (case.largest, case.worst_session) = (case.largest, case.worst_session).max((tokens, session));
            self.sessions.insert((kind, session));
        }
    }
}

/// Servers are spelled with spaces and dots in listings, but not in tool names; skills may have a plugin's prefix.
fn comparable(name: &str) -> String {
    let name = name.strip_prefix("plugin_").and_then(|rest| rest.split_once('_')).map_or(name, |(_, server)| server);
    name.rsplit(':').next().unwrap_or(name).replace([' ', '.'], "_").to_lowercase()
}

pub fn find(conversations: &[Conversation], on_disk: InstructionFiles) -> Vec<Finding> {
    let used: HashSet<String> = conversations.iter().flat_map(|each| &each.used).map(|name| comparable(name)).collect();
    let folders: HashSet<(&str, &str)> =
        conversations.iter().filter_map(|each| Some((&*each.session.agent, each.session.cwd.as_deref()?))).collect();
    let files: HashMap<_, _> =
        folders.into_iter().map(|(agent, folder)| ((agent, folder), on_disk(agent, folder))).collect();
    let (mut cases, mut is_used, mut floors) = (Cases::default(), HashMap::default(), Vec::new());
    for conversation in conversations {
        let (id, project) = (&*conversation.session.id, &*conversation.project);
        let main: Vec<_> =
            conversation.responses.iter().filter(|each| each.chain.is_unset() && each.usage.context > 0).collect();
        let tokens = |size: u32| (f64::from(size) / BYTES_PER_TOKEN) as u64;
        for (load, carried) in &conversation.loads {
            let spare = match load.kind {
                LoadKind::Skill | LoadKind::Server
                    if *is_used.entry(&load.name).or_insert_with(|| used.contains(&comparable(&load.name))) =>
                {
                    0
                }
                LoadKind::Instructions => tokens(load.size).saturating_sub(LEAN_INSTRUCTIONS),
                _ => tokens(load.size),
            };
            cases.add(Kind::Load(load.kind), &load.name, id, tokens(load.size), spare * carried);
        }
        let is_recorded = conversation.loads.iter().any(|load| load.0.kind == LoadKind::Instructions);
        let folder = conversation.session.cwd.as_deref().filter(|_| !is_recorded);
        for (path, size) in folder.into_iter().flat_map(|folder| &files[&(&*conversation.session.agent, folder)]) {
            cases.add(
                Kind::Load(LoadKind::Instructions),
                path,
                id,
                *size,
                size.saturating_sub(LEAN_INSTRUCTIONS) * main.len() as u64,
            );
        }
        if let Some(first) = main.first().filter(|_| !conversation.is_continued) {
            let opening = conversation
                .loads
                .iter()
                .filter(|load| load.0.from == 0 && load.0.kind == LoadKind::Paste)
                .map(|load| tokens(load.0.size));
            let floor = main
                .iter()
                .map(|each| each.usage.context)
                .min()
                .unwrap_or(0)
                .min(first.usage.context.saturating_sub(opening.sum()));
            floors.push((project, floor, id, main.len() as u64));
        }
        for pair in main
            .windows(2)
            .filter(|pair| pair[0].era == pair[1].era && pair[0].usage.cache_read + pair[0].usage.cache_write > 0)
        {
            let was_idle =
                pair[0].time.zip(pair[1].time).is_some_and(|(before, after)| after.0 - before.0 > CACHE_LIFE);
            let missed = pair[0].usage.context.min(pair[1].usage.context).saturating_sub(pair[1].usage.cache_read);
            if was_idle && missed * 2 > pair[0].usage.context {
                cases.add(Kind::Idle, project, id, missed, missed);
            }
        }
    }

    // A session that starts far above its project's usual floor carries history from one that is not on disk.
    floors.retain(|floor| floor.1 <= LARGEST_FLOOR);
    floors.sort();
    for of_project in floors.chunk_by(|a, b| a.0 == b.0) {
        let usual = of_project[(of_project.len() - 1) / 2].1;
        for &(project, floor, id, responses) in of_project.iter().filter(|floor| floor.1 <= 2 * usual) {
            cases.add(Kind::Floor, project, id, floor, floor.saturating_sub(LEAN_FLOOR) * responses);
        }
    }

    let mut named: Vec<_> = cases.by_name.into_iter().collect();
    named.sort_by_key(|((kind, name), case)| (*kind, std::cmp::Reverse(case.wasted), *name));
    let finding = |cases_of_kind: &[((Kind, &str), Case)]| {
        let of = cases_of_kind[0].0.0;
        let [kind, title, action] = of.words();
        let sessions = cases.sessions.iter().filter(|session| session.0 == of).count();
        let evidence =
            cases_of_kind.iter().take(EXAMPLES).map(|((kind, name), case)| describe(*kind, name, case)).collect();
        Finding {
            kind,
            title,
            action,
            sessions,
            evidence,
            wasted_tokens: cases_of_kind.iter().map(|(_, case)| case.wasted).sum(),
        }
    };
    let mut findings: Vec<Finding> = named.chunk_by(|a, b| a.0.0 == b.0.0).map(finding).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.wasted_tokens));
    findings
}

fn describe(kind: Kind, name: &str, case: &Case) -> String {
    let cut = name.rmatch_indices(['/', '\\']).nth(2).filter(|_| name.len() > 40);
    let short = cut.map_or_else(|| name.into(), |(at, _)| format!("…{}", &name[at..]));
    let name = one_line(
        if kind == Kind::Load(LoadKind::Paste) {
            name
        } else if name.is_empty() {
            "unknown project"
        } else {
            &short
        },
        80,
    );
    let (size, worst) = (count(case.largest), one_line(case.worst_session, 40));
    match kind {
        Kind::Floor => format!(
            "{name}: {} began with up to {size} tokens before any work ({worst})",
            plural(case.times, "session")
        ),
        Kind::Idle => format!("{name}: {}, the largest costing {size} tokens ({worst})", plural(case.times, "break")),
        Kind::Load(LoadKind::Instructions | LoadKind::Skill | LoadKind::Server) => {
            format!("{name}: {size} tokens, loaded {}", plural(case.times, "time"))
        }
        Kind::Load(LoadKind::Reread) => {
            format!("{name}: read again {}, at up to {size} tokens ({worst})", plural(case.times, "time"))
        }
        Kind::Load(LoadKind::Paste) => format!("“{name}”: {size} tokens ({worst})"),
        Kind::Load(LoadKind::Output) => {
            format!("{name}: {} of up to {size} tokens ({worst})", plural(case.times, "result"))
        }
    }
}
