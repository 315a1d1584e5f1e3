//! Replaying the edits to one file, so that many read as one change and each line knows its turn.
//!
//! Often only parts of the file are in the transcript. Each unseen line is held by a numbered stand-in, so that
//! whole and partial files go through the same code.

use super::format::{ChangeKind, Hunk};
use foldhash::HashMap;
use similar::{Algorithm, DiffOp, DiffTag};
use stillroom_model::{Edit, EditKind};

const CONTEXT: usize = 3;
const UNSEEN: &str = "\0\u{1}";
/// A hunk placed further down than this is given no line numbers.
const MOST_LINES: usize = 500_000;
/// Past this many changed lines a diff could take minutes, so the stretch is shown as replaced.
const LARGEST_DIFF: usize = 20_000;

#[derive(Default)]
pub struct FileHistory {
    base: Vec<String>,
    pub text: String,
    blame: Vec<Option<u32>>,
    /// Every line of the file is known.
    pub is_whole: bool,
    is_unnumbered: bool,
    is_started: bool,
    was_created: bool,
    pub is_deleted: bool,
    pub inexact: Option<&'static str>,
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// Some agents record tabs as spaces in their patches.
fn is_same(a: &str, b: &str) -> bool {
    a.trim() == b.trim()
}

/// The old and the new side of a hunk.
fn sides(hunk: &str) -> [Vec<&str>; 2] {
    ['+', '-'].map(|other| {
        hunk.split_inclusive('\n')
            .filter(|line| !line.starts_with([other, '\\']))
            .filter_map(|line| line.get(1..))
            .collect()
    })
}

fn find(haystack: &[&str], needle: &[&str], from: usize) -> Option<usize> {
    let fits = |&at: &usize| {
        haystack.get(at..at + needle.len()).is_some_and(|here| here.iter().zip(needle).all(|(a, b)| is_same(a, b)))
    };
    (from..=haystack.len()).chain(0..from).find(fits)
}

impl FileHistory {
    /// Applies an edit, and gives its own diff.
    pub fn apply(&mut self, edit: &Edit, turn: u32) -> (ChangeKind, Vec<Hunk>) {
        let is_first = !std::mem::replace(&mut self.is_started, true);
        let is_new = self.is_deleted
            || edit.kind == EditKind::Create
            || is_first && edit.kind == EditKind::Write && edit.before.is_none();
        match &edit.before {
            Some(before) if !is_new => self.learn(before, is_first),
            _ if is_first && is_new => (self.is_whole, self.was_created) = (true, true),
            _ => {}
        }
        if is_first && edit.kind == EditKind::Write && edit.before.is_none() {
            self.inexact = Some("it was written whole, and the transcript does not say whether it existed");
        }
        self.is_deleted = edit.kind == EditKind::Delete;
        let after = match &edit.after {
            _ if self.is_deleted => Some(""),
            Some(after) if self.is_whole || edit.hunks.is_empty() => Some(&**after),
            _ => None,
        };
        if after.is_some() && !self.is_whole {
            self.inexact = Some("the transcript does not hold the content that was replaced");
        }
        let replaced =
            || (self.is_whole && !edit.replacements.is_empty()).then(|| replace(self.text.clone(), edit)).flatten();
        let next = after.map(String::from).or_else(replaced).unwrap_or_else(|| self.patched(edit));
        let hunks = self.advance(next, Some(turn));
        match &edit.after {
            Some(after) if after != &self.text => self.learn(after, false),
            Some(_) => self.is_whole = true,
            None => {}
        }
        let kind = if self.is_deleted {
            ChangeKind::Deleted
        } else if is_new {
            ChangeKind::Added
        } else {
            ChangeKind::Modified
        };
        (kind, hunks)
    }

    /// Takes in the file's whole content at this point.
    fn learn(&mut self, content: &str, is_first: bool) {
        if self.is_whole && !is_first {
            // A formatter, a command or the person changed it.
            if content != self.text {
                self.advance(content.into(), None);
            }
            return;
        }
        let (known, mut base, mut cursor) = (lines(content), Vec::<&str>::new(), 0);
        let (hunks, mut blame) = (self.net(0), vec![None; known.len()]);
        // Undoing the changes so far gives the file as it first was.
        let mut placed: Vec<_> = hunks
            .iter()
            .map(|hunk| {
                (find(&known, &sides(&hunk.lines)[1], hunk.new_start.map_or(0, |line| line as usize - 1)), hunk)
            })
            .collect();
        placed.sort_by_key(|each| each.0);
        self.inexact = self.inexact.filter(|reason| !reason.contains("pieces"));
        for (at, hunk) in placed {
            let [old, new] = sides(&hunk.lines);
            let Some(at) = at.filter(|&at| at >= cursor) else {
                self.inexact = Some("it changed between edits in ways that the transcript does not show");
                continue;
            };
            base.extend(known[cursor..at].iter().chain(&old));
            hunk.blame.iter().zip(&mut blame[at..]).for_each(|(turn, slot)| *slot = *turn);
            cursor = at + new.len();
        }
        self.base = base.into_iter().chain(known[cursor..].iter().copied()).map(String::from).collect();
        (self.text, self.blame, self.is_whole, self.is_unnumbered) = (content.into(), blame, true, false);
    }

    /// The text after an edit that gives only pieces, which are first added to what is known.
    fn patched(&mut self, edit: &Edit) -> String {
        if !edit.replacements.is_empty()
            || edit.after.is_some()
            || edit.hunks.iter().any(|hunk| hunk.old_start.is_none()) && !self.is_whole
        {
            self.inexact = self.inexact.or(Some("the transcript holds only pieces of it"));
        }
        if edit.hunks.is_empty() {
            for replacement in edit.replacements.iter().filter(|each| !each.old.is_empty()) {
                if !self.text.contains(&replacement.old)
                    && edit
                        .replacements
                        .iter()
                        .all(|other| !other.new.contains(&replacement.old) || std::ptr::eq(other, replacement))
                {
                    self.add_island(&lines(&replacement.old));
                }
            }
            return replace(self.text.clone(), edit).unwrap_or_else(|| self.text.clone());
        }
        let mut placed = Vec::new();
        for hunk in &edit.hunks {
            let [old, _] = sides(&hunk.lines);
            let from = placed.last().map_or(0, |&(at, length, _)| at + length);
            // A hunk with no old lines names the line that it follows.
            let stated = hunk.old_start.map(|line| (line as usize).saturating_sub(usize::from(!old.is_empty())));
            let at = stated
                .filter(|&at| self.fill(at, &old))
                .or_else(|| find(&lines(&self.text), &old, if old.is_empty() { self.blame.len() } else { from }));
            placed.push((at.unwrap_or_else(|| self.add_island(&old)), old.len(), &hunk.lines));
        }
        placed.sort_by_key(|each| each.0);
        let (current, mut next, mut cursor) = (lines(&self.text), String::new(), 0);
        for (at, _, hunk) in placed {
            next.extend(current.get(cursor..at).unwrap_or_default().iter().copied());
            cursor = cursor.max(at);
            for line in hunk.split_inclusive('\n') {
                match line.strip_prefix('+') {
                    Some(added) => {
                        next.extend([if next.is_empty() || next.ends_with('\n') { "" } else { "\n" }, added])
                    }
                    None => next.extend(current.get(cursor).copied().filter(|_| line.starts_with(' '))),
                }
                cursor += usize::from(!line.starts_with('+'));
            }
        }
        next + &current.get(cursor..).unwrap_or_default().concat()
    }

    /// Puts `old` at line `at` if nothing known says otherwise.
    fn fill(&mut self, at: usize, old: &[&str]) -> bool {
        let current = lines(&self.text);
        let agrees = |(offset, line): (usize, &&str)| {
            current.get(at + offset).map_or(!self.is_whole, |known| known.starts_with(UNSEEN) || is_same(known, line))
        };
        if self.is_unnumbered
            || at > MOST_LINES
            || at > current.len() && self.is_whole
            || !old.iter().enumerate().all(agrees)
        {
            return false;
        }
        (self.blame.len()..at + old.len()).for_each(|_| self.push(None));
        let mut current = lines(&self.text);
        for (known, line) in current[at..].iter_mut().zip(old) {
            if let Some(slot) =
                known.strip_prefix(UNSEEN).and_then(|number| self.base.get_mut(number.trim().parse::<usize>().ok()?))
            {
                (*slot, *known) = ((*line).into(), line);
            }
        }
        self.text = current.concat();
        true
    }

    /// Adds lines whose place in the file is unknown, and gives the position of the first.
    fn add_island(&mut self, old: &[&str]) -> usize {
        if self.is_whole || !self.is_unnumbered && !self.text.is_empty() {
            self.inexact = Some("it changed between edits in ways that the transcript does not show");
        }
        (self.is_whole, self.is_unnumbered) = (false, true);
        self.push(None);
        let at = self.blame.len();
        old.iter().for_each(|line| self.push(Some(line)));
        self.push(None);
        at
    }

    fn push(&mut self, line: Option<&str>) {
        let line = line.map_or_else(
            || format!("{UNSEEN}{}\n", self.base.len()),
            |line| format!("{}\n", line.trim_end_matches('\n')),
        );
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text += &line;
        self.base.push(line);
        self.blame.push(None);
    }

    fn advance(&mut self, next: String, turn: Option<u32>) -> Vec<Hunk> {
        let (old, new) = (lines(&self.text), lines(&next));
        let steps = diff(&old, &new);
        let blame_of = |step: &DiffOp| match step.tag() {
            DiffTag::Equal => self.blame[step.old_range()].to_vec(),
            _ => vec![turn; step.new_range().len()],
        };
        let (blame, hunks) =
            (steps.iter().flat_map(blame_of).collect(), self.hunks(&old, &new, steps.clone(), CONTEXT, None));
        (self.text, self.blame) = (next, blame);
        hunks
    }

    /// The net change, with `context` lines around each part.
    fn net(&self, context: usize) -> Vec<Hunk> {
        let (old, new) = (self.base.iter().map(String::as_str).collect::<Vec<_>>(), lines(&self.text));
        self.hunks(&old, &new, diff(&old, &new), context, Some(&self.blame))
    }

    /// The net change, or `None` if the edits cancel out.
    pub fn result(&self) -> Option<(ChangeKind, Vec<Hunk>)> {
        match (self.was_created, self.is_deleted, self.net(CONTEXT)) {
            (true, true, _) => None,
            (true, false, hunks) => Some((ChangeKind::Added, hunks)),
            (false, true, hunks) => Some((ChangeKind::Deleted, hunks)),
            (false, false, hunks) => {
                (!hunks.is_empty() || self.base.is_empty()).then_some((ChangeKind::Modified, hunks))
            }
        }
    }

    fn hunks(
        &self,
        old: &[&str],
        new: &[&str],
        steps: Vec<DiffOp>,
        context: usize,
        blame: Option<&[Option<u32>]>,
    ) -> Vec<Hunk> {
        // Where a diff pairs repeated lines differently than the edits did, the text still tells the turn.
        let by_text: HashMap<&str, u32> =
            blame.into_iter().flatten().zip(new).filter_map(|(turn, line)| Some((*line, (*turn)?))).collect();
        let mut hunks = vec![];
        for group in similar::group_diff_ops(steps, context) {
            let mut is_open = false;
            for step in &group {
                let (from, to, is_equal) = (step.old_range(), step.new_range(), step.tag() == DiffTag::Equal);
                let old_side = from.clone().map(|at| {
                    if is_equal { (' ', at, to.start + at - from.start, old[at]) } else { ('-', at, to.start, old[at]) }
                });
                for (sign, old_at, new_at, line) in
                    old_side.chain(to.clone().filter(|_| !is_equal).map(|at| ('+', from.end, at, new[at])))
                {
                    if !std::mem::replace(&mut is_open, !line.starts_with(UNSEEN)) {
                        let number = |at: usize| (!self.is_unnumbered).then_some(at as u32 + 1);
                        hunks.push(Hunk { old_start: number(old_at), new_start: number(new_at), ..Hunk::default() });
                    }
                    if let Some(hunk) = hunks.last_mut().filter(|_| is_open) {
                        hunk.lines.push(sign);
                        hunk.lines
                            .extend([line, if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }]);
                        hunk.blame.extend(
                            blame.filter(|_| sign == '+').map(|blame| blame[new_at].or(by_text.get(line).copied())),
                        );
                    }
                }
            }
        }
        hunks.retain(|hunk| hunk.lines.split('\n').any(|line| line.starts_with(['+', '-'])));
        hunks
    }
}

fn diff(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let middle = match old_end - head + new_end - head {
        ..=LARGEST_DIFF => similar::capture_diff_slices(Algorithm::Myers, &old[head..old_end], &new[head..new_end]),
        _ => vec![DiffOp::Replace { old_index: 0, old_len: old_end - head, new_index: 0, new_len: new_end - head }],
    };
    let lengths =
        middle.iter().map(|step| (step.tag() == DiffTag::Equal, step.old_range().len(), step.new_range().len()));
    let (mut steps, mut old_index, mut new_index) = (Vec::new(), 0, 0);
    for (is_equal, old_len, new_len) in
        [(true, head, head)].into_iter().chain(lengths).chain([(true, tail, tail)]).filter(|step| step.1 + step.2 > 0)
    {
        match steps.last_mut() {
            Some(DiffOp::Equal { len, .. }) if is_equal => *len += old_len,
            _ if is_equal => steps.push(DiffOp::Equal { old_index, new_index, len: old_len }),
            _ => steps.push(DiffOp::Replace { old_index, old_len, new_index, new_len }),
        }
        (old_index, new_index) = (old_index + old_len, new_index + new_len);
    }
    steps
}

/// `text` after the edit's replacements, or `None` if one of them does not fit.
fn replace(mut text: String, edit: &Edit) -> Option<String> {
    for replacement in &edit.replacements {
        let is_crlf = text.contains("\r\n") && !replacement.old.contains('\r') && !replacement.new.contains('\r');
        let [mut old, new] = [&replacement.old, &replacement.new]
            .map(|side| if is_crlf { side.replace('\n', "\r\n") } else { side.clone() });
        // Deleting a whole line takes its ending too, and only the recorded patch shows whether it did.
        let removes_blank = edit.hunks.iter().all(|hunk| !hunk.lines.contains("\n+\n")) && !edit.hunks.is_empty();
        if new.is_empty()
            && removes_blank
            && text.contains(&format!("\n{old}\n"))
            && !old.ends_with('\n')
            && !old.starts_with('\n')
        {
            old.push('\n');
        }
        text = match (old.is_empty(), replacement.all) {
            (true, _) => text + &new,
            _ if !text.contains(&old) => return None,
            (_, true) => text.replace(&old, &new),
            _ => text.replacen(&old, &new, 1),
        };
    }
    Some(text)
}

/// Lines added and removed.
pub fn counts(hunks: &[Hunk]) -> (u32, u32) {
    let count = |sign| {
        hunks.iter().flat_map(|hunk| hunk.lines.split('\n')).filter(|line| line.starts_with(sign)).count() as u32
    };
    (count('+'), count('-'))
}
