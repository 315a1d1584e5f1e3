//! Ranks groups by frequency and recency, and decides which are sure enough to write.

mod bar;
mod candidate;
mod rivalry;

pub use bar::Bar;

use candidate::Candidate;
use foldhash::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use stillroom_flow::{Stage, gather};
use stillroom_model::words::Words;
use stillroom_model::{Census, Fact, Group, Pattern, Statement, Time, Wording};

/// A personal rule must recur in this many projects before it is written into another.
const PERSONAL_FROM: usize = 3;
/// Candidates below the bar that are still worded and listed.
const SHORTLIST: usize = 100;

pub struct Rank {
    /// Filled by the merging stage before it emits anything.
    pub census: Arc<OnceLock<Census>>,
    pub wording: Arc<dyn Wording>,
    pub bar: Bar,
    pub audience: Audience,
}

/// Whose rules to find.
pub enum Audience {
    /// Everything read is one history.
    Everything,
    /// This project's, and the person's own from elsewhere.
    Project(String),
    /// The same, for every project that this function accepts.
    Each(Box<dyn Fn(&str) -> bool + Send>),
}

impl Rank {
    pub fn stage(self) -> impl Stage<Group, Out = Fact> {
        gather("rank", move |groups: Vec<Group>, out| out.emit_all(self.rank(&groups)))
    }

    /// The facts of each project in turn, best first.
    pub fn rank(&self, groups: &[Group]) -> Vec<Fact> {
        let census = self.census.get().map_or(&[][..], Vec::as_slice);
        let newest = census.iter().filter_map(|session| session.1).max();
        let mut projects: Vec<&str> = match &self.audience {
            Audience::Everything => {
                let all = groups.iter().map(|group| (group, group.statements.iter().collect()));
                return self.facts("", all.collect(), census.len(), newest);
            }
            Audience::Project(project) => vec![project],
            Audience::Each(_) => census.iter().map(|session| &*session.0.project).collect(),
        };
        projects.sort();
        projects.dedup();
        projects.retain(|project| !matches!(&self.audience, Audience::Each(accepts) if !accepts(project)));

        let mut own: HashMap<&str, Vec<(&Group, Vec<&Statement>)>> =
            projects.iter().map(|&project| (project, Vec::new())).collect();
        for group in groups {
            for statement in &group.statements {
                let Some(shares) = own.get_mut(&*statement.speaker.project) else { continue };
                match shares.last_mut().filter(|share| std::ptr::eq(share.0, group)) {
                    Some(share) => share.1.push(statement),
                    None => shares.push((group, vec![statement])),
                }
            }
        }
        let personal = self.personal(groups, census.len(), newest);
        let for_project = |project: &str| {
            let sessions = || census.iter().filter(|session| session.0.project == project);
            let mut facts = self.facts(
                project,
                own.remove(project).unwrap_or_default(),
                sessions().count(),
                sessions().filter_map(|session| session.1).max(),
            );
            self.add_personal(&mut facts, &personal, project);
            facts
        };
        projects.into_iter().flat_map(for_project).collect()
    }

    fn facts(
        &self,
        project: &str,
        mut shares: Vec<(&Group, Vec<&Statement>)>,
        sessions: usize,
        newest: Option<Time>,
    ) -> Vec<Fact> {
        rivalry::fold_parts(&mut shares);
        let mut candidates: Vec<Candidate> =
            shares.into_iter().filter_map(|(group, statements)| Candidate::new(group, statements, newest)).collect();
        self.bar.apply(&mut candidates, sessions);
        rivalry::settle(&mut candidates);
        candidates.sort_by(|a, b| b.accepted.cmp(&a.accepted).then(b.weight.total_cmp(&a.weight)));
        let (mut facts, mut listed, mut texts) = (Vec::new(), 0, HashSet::default());
        for candidate in candidates {
            let is_rule = candidate.statements[0].pattern.is_rule();
            // A topic's wording on a single loose match would put words in the person's mouth.
            let is_credible =
                candidate.firm().next().is_some() || candidate.sessions > 1 || candidate.subject().is_none();
            if candidate.accepted || candidate.reversed || is_rule && is_credible && listed < SHORTLIST {
                listed += usize::from(!candidate.accepted);
                facts.extend(
                    candidate
                        .fact(&*self.wording, false, sessions)
                        .filter(|fact| texts.insert(fact.text.to_lowercase())),
                );
            }
        }
        facts.iter_mut().for_each(|fact| fact.project = project.into());
        self.bar.limit(&mut facts);
        facts
    }

    /// Rules that recur across projects, in words that are private to none of them.
    fn personal(&self, groups: &[Group], sessions: usize, newest: Option<Time>) -> Vec<Fact> {
        let projects = |statements: &mut dyn Iterator<Item = &Statement>| {
            statements
                .map(|each| &*each.speaker.project)
                .filter(|project| !project.is_empty())
                .collect::<HashSet<_>>()
                .len()
        };
        let is_widespread = |group: &&Group| {
            projects(&mut group.statements.iter().filter(|each| each.pattern.is_rule() && !each.supporting))
                >= PERSONAL_FROM
        };
        let shared = |group| Candidate::new(group, in_common_words(group), newest);
        let mut candidates: Vec<Candidate> = groups.iter().filter(is_widespread).filter_map(shared).collect();
        self.bar.apply(&mut candidates, sessions);
        rivalry::settle(&mut candidates);
        candidates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let accepted = candidates.iter().filter(|candidate| candidate.accepted);
        accepted
            .filter_map(|candidate| candidate.fact(&*self.wording, true, sessions))
            .filter(|fact| fact.accepted)
            .collect()
    }

    fn add_personal(&self, facts: &mut Vec<Fact>, personal: &[Fact], project: &str) {
        let in_use =
            facts.iter().filter(|fact| !fact.reversed && (fact.accepted || fact.pattern == Pattern::StackMention));
        let native: HashSet<String> = in_use.flat_map(|fact| self.wording.tools(&fact.text)).collect();
        for rule in personal {
            let is_overruled = facts.iter().any(|own| {
                if own.id == rule.id {
                    own.accepted || own.reversed
                } else {
                    !own.reversed && rule.rivals.contains(&own.id)
                }
            });
            // In "use X, not Y" only X needs to be at home here.
            let is_foreign = self.wording.tools(&rule.text).iter().any(|tool| !native.contains(tool));
            if !is_overruled && !is_foreign && facts.iter().all(|own| !own.accepted || own.text != rule.text) {
                facts.retain(|own| own.id != rule.id);
                let position = facts.iter().take_while(|fact| fact.accepted).count();
                facts.insert(position, Fact { project: project.into(), ..rule.clone() });
            }
        }
        self.bar.limit(facts);
    }
}

/// The statements that use no word which fewer than three projects use for this rule.
fn in_common_words(group: &Group) -> Vec<&Statement> {
    if group.statements[0].subject.is_some() {
        return group.statements.iter().collect();
    }
    let (mut terms, mut users) = (HashMap::default(), HashMap::<String, HashSet<&str>>::default());
    for each in &group.statements {
        for (term, _) in terms.entry(&each.text).or_insert_with(|| Words::of(&each.text).terms()) {
            users.entry(term.clone()).or_default().insert(&each.speaker.project);
        }
    }
    group
        .statements
        .iter()
        .filter(|each| terms[&each.text].iter().all(|term| users[&term.0].len() >= PERSONAL_FROM))
        .collect()
}
