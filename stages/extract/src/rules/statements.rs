//! Merging every session's rows into one stream of statements, each counted once.

use super::catalogue::Catalogue;
use super::judge::About;
use super::rows::{Prompt, Rows, RuleFinder, Run};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;
use stillroom_model::{
    Census, Copies, Extracted, Id, Origin, Pattern, Period, Section, Speaker, Statement, Subject, Time,
};

/// How far apart a transcript and the prompt log may date one prompt.
const SAME_MOMENT: i64 = 10 * Time::MINUTE;

/// The sessions that count, and all that was said and done in them, oldest first.
pub fn merge(finder: &RuleFinder, mut streams: Vec<Extracted<Rows>>, period: Period) -> (Census, Vec<Statement>) {
    let mut copies = Copies::order(&mut streams);
    let (mut census, mut statements) = (Census::new(), Vec::new());
    let (mut positions, mut subjects) = (HashMap::default(), Subjects { finder, known: HashMap::default() });
    let mut moments: HashSet<(Id, i64)> = HashSet::default();
    for (stream, Extracted { session, project, mut rows }) in streams.into_iter().enumerate() {
        let mut counts =
            |id: Id, time: Option<Time>| copies.is_first(stream, id) && period.holds(time.or(session.started));
        rows.prompts.retain(|prompt| {
            let moment = prompt.time.map(|time| time.0 / SAME_MOMENT);
            let is_echo = session.origin == Origin::Mirror
                && moment.is_some_and(|at| (at - 1..=at + 1).any(|at| moments.contains(&(prompt.text, at))));
            moments.extend(moment.filter(|_| session.origin != Origin::Mirror).map(|at| (prompt.text, at)));
            !is_echo && counts(prompt.id, prompt.time)
        });
        // One call can give several rows, so each row's id is mixed with its content.
        rows.tools.retain(|seen| counts(seen.id.within(Id::of(seen.tool.to_le_bytes())), seen.time));
        rows.runs.retain(|run| counts(run.id.within(Id::of(&run.check.command)), run.time));
        if rows.prompts.is_empty() && rows.tools.is_empty() && rows.runs.is_empty() {
            continue;
        }
        let position = *positions.entry(Id::of(session.conversation())).or_insert_with(|| {
            census.push((Arc::new(Speaker { session: session.conversation().into(), project }), None));
            census.len() - 1
        });
        let (speaker, last) = &mut census[position];
        let start = statements.len();
        let base = Statement { speaker: speaker.clone(), ..Statement::default() };
        *last = rows.prompts.iter().map(|prompt| prompt.time).fold(*last, Option::max);
        rows.prompts.into_iter().for_each(|prompt| subjects.said(prompt, &base, &mut statements));
        statements.extend(rows.tools.into_iter().map(|seen| {
            let subject = Some(subjects.get(About::Stack(seen.tool)));
            Statement {
                text: seen.sign,
                pattern: Pattern::StackMention,
                score: 1.0,
                subject,
                prompt: seen.id,
                time: seen.time,
                ..base.clone()
            }
        }));
        statements.extend(rows.runs.iter().flat_map(|run| ran(run, session.cwd.as_deref(), &base)).flatten());
        *last = statements[start..].iter().map(|statement| statement.time).fold(*last, Option::max);
    }
    statements.sort_by_cached_key(|statement| statement.time);
    (0..).zip(&mut statements).for_each(|(order, statement)| statement.order = order);
    (census, statements)
}

struct Subjects<'a> {
    finder: &'a RuleFinder,
    known: HashMap<About, Arc<Subject>>,
}

impl Subjects<'_> {
    fn get(&mut self, about: About) -> Arc<Subject> {
        self.known.entry(about).or_insert_with(|| Arc::new(self.finder.catalogue().subject(about))).clone()
    }

    fn said(&mut self, prompt: Prompt, base: &Statement, statements: &mut Vec<Statement>) {
        for said in prompt.clauses {
            let pattern = match said.judgement.lasting {
                true => Pattern::ExplicitInstruction,
                false if prompt.corrects => Pattern::Correction,
                false => Pattern::Convention,
            };
            // A correction has about twice the odds of being a rule.
            let (score, odds) = (said.judgement.score, if prompt.corrects { 2.0 } else { 1.0 });
            let score = score * odds / (1.0 + score * (odds - 1.0));
            let free = Statement {
                text: said.text,
                pattern,
                score,
                supporting: said.quoted,
                prompt: prompt.id,
                time: prompt.time,
                ..base.clone()
            };
            for &about in &said.judgement.about {
                let supporting = said.quoted || matches!(about, About::LikelyTopic(_));
                let pattern = if matches!(about, About::Stack(_)) { Pattern::StackMention } else { pattern };
                statements.push(Statement { subject: Some(self.get(about)), supporting, pattern, ..free.clone() });
            }
            if said.judgement.about.is_empty() {
                statements.push(free);
            }
        }
    }
}

impl Catalogue {
    pub(super) fn subject(&self, about: About) -> Subject {
        let (kind, index) = match about {
            About::Topic(index) | About::LikelyTopic(index) => {
                let topic = &self.topics[usize::from(index)].topic;
                let opposed = self.topics.iter().filter(|other| {
                    other.topic.opposite.as_ref() == Some(&topic.id) || topic.opposite.as_ref() == Some(&other.topic.id)
                });
                let rivals = opposed.map(|other| format!("topic:{}", other.topic.id)).collect();
                return Subject {
                    key: format!("topic:{}", topic.id),
                    section: topic.section,
                    rivals,
                    routine: topic.routine,
                    ..Subject::default()
                };
            }
            About::Use(index) => ("use", index),
            About::Avoid(index) => ("avoid", index),
            About::Stack(index) => ("stack", index),
        };
        let tool = &self.tools[usize::from(index)];
        let (key, others) =
            (|kind| format!("{kind}:{}", tool.name), self.rivals_of(tool).map(|other| format!("use:{}", other.name)));
        let (rivals, part_of) = match about {
            About::Avoid(_) => (vec![key("use")], others.collect()),
            About::Use(_) => (others.chain([key("avoid")]).collect(), Vec::new()),
            _ => (others.chain([key("avoid")]).collect(), vec![key("use")]),
        };
        let section = if tool.kind == "style" { Section::Preferences } else { Section::Stack };
        Subject { key: key(kind), section, rivals, part_of, routine: false }
    }
}

/// The statement that a command works, and that it took another's place.
fn ran(run: &Run, cwd: Option<&str>, base: &Statement) -> Option<impl Iterator<Item = Statement> + use<>> {
    let folder = run.check.folder.as_deref().unwrap_or_default();
    let folder =
        cwd.and_then(|cwd| folder.strip_prefix(cwd)).map_or(folder, |rest| rest.trim_start_matches(['/', '\\']));
    let command = if matches!(folder, "" | ".") {
        run.check.command.clone()
    } else {
        format!("cd {folder} && {}", run.check.command)
    };
    // Only a plain command is worth repeating, and safe to write down.
    let is_plain = |command: &str| {
        let is_one_test =
            |word: &str| ["_test.", ".test.", ".spec.", "/test_", "_spec."].iter().any(|mark| word.contains(mark));
        let is_local = |word: &str| {
            is_one_test(word) || word.starts_with(['/', '~']) || word.contains(":/") || word.starts_with("..")
        };
        command.len() <= 90
            && !command.split(' ').any(is_local)
            && command.replace(" && ", " ").chars().all(|c| c.is_ascii_alphanumeric() || " ./:_=-@+,".contains(c))
    };
    (is_plain(&command) && !run.check.has_variables).then_some(())?;
    let statement = |text: String, key: String, rivals| {
        let subject = Some(Arc::new(Subject { key, section: Section::Commands, rivals, ..Subject::default() }));
        Statement {
            text: text.into(),
            pattern: Pattern::Command,
            score: 1.0,
            subject,
            prompt: run.id,
            time: run.time,
            ..base.clone()
        }
    };
    let works = statement(
        format!("{}: `{command}`", run.check.purpose.label()),
        format!("run:{command}"),
        vec![format!("fails:{command}")],
    );
    let replaces = run.replaced.as_ref().filter(|failed| is_plain(failed)).map(|failed| {
        statement(
            format!("`{failed}` fails here; run `{command}` instead."),
            format!("fails:{failed}"),
            vec![format!("run:{failed}")],
        )
    });
    Some([works].into_iter().chain(replaces))
}
