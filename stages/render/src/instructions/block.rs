//! Finding the block in a file, and changing it without touching any other byte.

use super::memory::{self, Entry};
use anyhow::{Context, Result, bail, ensure};
use stillroom_model::{Line, Section};

pub const BEGIN: &str = "<!-- distill:begin -->";
pub const END: &str = "<!-- distill:end -->";
const MEMORY: &str = "<!-- distill:memory v";
const VERSION: u32 = 1;

/// An instruction file, cut around its block.
#[derive(Clone, Default)]
pub struct Document {
    before: Vec<u8>,
    after: Vec<u8>,
    pub(super) has_block: bool,
    newline: &'static str,
    /// The block's visible lines, without their endings.
    pub(super) body: Vec<String>,
    pub(super) entries: Vec<Entry>,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(!bytes.contains(&0), "it is UTF-16 or binary, which agents cannot read; save it as UTF-8");
        let (mut markers, mut offset, mut fence) = (Vec::new(), 0, None::<String>);
        for (number, raw) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            let text = String::from_utf8_lossy(raw);
            let line = text.trim_start_matches('\u{feff}').trim();
            let is_inside_block = markers.len() % 2 == 1;
            let run: String = line.chars().take_while(|&c| matches!(c, '`' | '~')).collect();
            match &fence {
                Some(opening) if line.starts_with(&**opening) && run == line => fence = None,
                Some(_) => {}
                None if run.len() >= 3 && !is_inside_block && !line[run.len()..].contains('`') => fence = Some(run),
                None if line == BEGIN || line == END => {
                    markers.push((line == BEGIN, number + 1, offset..offset + raw.len()))
                }
                None if ["<!--distill:begin", "<!--distill:end"]
                    .iter()
                    .any(|start| line.replace(' ', "").starts_with(start)) =>
                {
                    bail!(
                        "the marker on line {} is damaged; it should read `{BEGIN}` or `{END}`, alone on its line",
                        number + 1
                    );
                }
                None if line.starts_with(MEMORY) && !is_inside_block => {
                    bail!("line {} belongs between `{BEGIN}` and `{END}`; put the markers back", number + 1)
                }
                None => {}
            }
            offset += raw.len();
        }
        let crlf = bytes.windows(2).filter(|pair| pair == b"\r\n").count();
        let newline = if crlf * 2 > bytes.iter().filter(|&&byte| byte == b'\n').count() { "\r\n" } else { "\n" };
        let (begin, end) = match &markers[..] {
            [] if fence.is_some() => {
                bail!("a code fence is never closed, so the block would be read as code; close it")
            }
            [] => return Ok(Self { before: bytes.into(), newline, ..Self::default() }),
            [(true, _, begin), (false, _, end)] => (begin.end, end.start),
            _ => {
                let lines: Vec<String> = markers.iter().map(|marker| marker.1.to_string()).collect();
                bail!(
                    "its markers are damaged (line {}); it needs one `{BEGIN}` and then one `{END}`",
                    lines.join(", ")
                );
            }
        };
        let inside =
            std::str::from_utf8(&bytes[begin..end]).context("its block is not UTF-8; save the file as UTF-8")?;
        let mut document = Self {
            before: bytes[..begin].into(),
            after: bytes[end..].into(),
            has_block: true,
            newline,
            ..Self::default()
        };
        document.read_block(inside)?;
        Ok(document)
    }

    fn read_block(&mut self, inside: &str) -> Result<()> {
        let mut in_memory = false;
        for line in inside.lines() {
            ensure!(!line.starts_with("<<<<<<< "), "its block holds an unresolved merge conflict");
            match line.trim().strip_prefix(MEMORY) {
                Some(version) => {
                    ensure!(
                        version.parse::<u32>().is_ok_and(|version| version <= VERSION),
                        "its block has format {version}; upgrade distill"
                    );
                    in_memory = true;
                }
                None if !in_memory => self.body.push(line.into()),
                None if line.trim() == "-->" => in_memory = false,
                None if line.trim().is_empty() => {}
                None => self
                    .entries
                    .push(memory::parse(line).with_context(|| format!("its memory comment is damaged at `{line}`"))?),
            }
        }
        ensure!(!in_memory, "its memory comment is never closed with `-->`");
        Ok(())
    }

    /// What people wrote outside the block.
    pub fn hand_written(&self) -> String {
        String::from_utf8_lossy(&[&self.before[..], b"\n", &self.after].concat()).into()
    }

    /// The block as a reader sees it.
    pub fn visible(&self) -> String {
        format!("{}\n", self.body.join("\n").trim())
    }

    /// The block's bullets, each with its position in the body.
    pub(super) fn bullets(&self) -> Vec<(usize, Line)> {
        let mut section = Section::default();
        let bullet = |(position, line): (usize, &String)| {
            section = section_of(line).unwrap_or(section);
            let text = ["- ", "* ", "+ "].iter().find_map(|mark| line.strip_prefix(mark))?.trim();
            let counted = text.strip_suffix(" sessions)").and_then(|rest| rest.rsplit_once(" (seen in ")).and_then(
                |(text, counts)| {
                    let (count, total) = counts.split_once('/')?;
                    Some((text, (count.parse().ok()?, total.parse().ok()?)))
                },
            );
            Some((
                position,
                Line {
                    section,
                    text: counted.map_or(text, |found| found.0).into(),
                    seen: counted.map(|found| found.1),
                    ..Line::default()
                },
            ))
        };
        self.body.iter().enumerate().filter_map(bullet).collect()
    }

    /// Adds a bullet at the end of its section.
    pub(super) fn insert(&mut self, line: &Line) {
        let headings: Vec<(usize, Section)> =
            self.body.iter().enumerate().filter_map(|(at, text)| Some((at, section_of(text)?))).collect();
        let content_end = |body: &[String], from: usize, to: usize| {
            (from..to).rfind(|&at| !body[at].trim().is_empty()).map_or(from, |at| at + 1)
        };
        if let Some(&(heading, _)) = headings.iter().find(|heading| heading.1 == line.section) {
            let next =
                (heading + 1..self.body.len()).find(|&at| self.body[at].starts_with('#')).unwrap_or(self.body.len());
            let at = content_end(&self.body, heading, next);
            self.body.splice(at..at, (at == heading + 1).then(String::new).into_iter().chain([line.bullet()]));
        } else {
            let level = headings.first().and_then(|heading| self.body[heading.0].split(' ').next()).unwrap_or("##");
            let next =
                headings.iter().find(|heading| heading.1 > line.section).map_or(self.body.len(), |heading| heading.0);
            let (at, heading) = (content_end(&self.body, 0, next), format!("{level} {}", line.section.title()));
            self.body.splice(at..at, [String::new(), heading, String::new(), line.bullet()]);
        }
    }

    /// Drops our own headings that have nothing under them.
    pub(super) fn drop_empty_sections(&mut self) {
        for at in (0..self.body.len()).rev() {
            let next = (at + 1..self.body.len()).find(|&next| !self.body[next].trim().is_empty());
            if section_of(&self.body[at]).is_some() && next.is_none_or(|next| section_of(&self.body[next]).is_some()) {
                self.body.drain(at..next.unwrap_or(self.body.len()));
            }
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (newline, visible) = (self.newline, self.body.join("\n"));
        let entries: String = self.entries.iter().map(|entry| format!("{entry}\n")).collect();
        let inside = format!("\n{}\n\n{MEMORY}{VERSION}\n{entries}-->\n", visible.trim_matches('\n'))
            .replace("\n\n\n<", "\n<")
            .replace('\n', newline);
        if self.has_block {
            return [&self.before, inside.as_bytes(), &self.after].concat();
        }
        let line_ends =
            self.before.iter().rev().take_while(|byte| b"\r\n".contains(byte)).filter(|&&byte| byte == b'\n').count();
        let gap = newline.repeat(if self.before.is_empty() { 0 } else { 2usize.saturating_sub(line_ends) });
        [&self.before[..], format!("{gap}{BEGIN}{newline}{inside}{END}{newline}").as_bytes()].concat()
    }
}

fn section_of(line: &str) -> Option<Section> {
    let title = line.strip_prefix('#')?.trim_matches(['#', ' ']);
    Section::ALL.into_iter().find(|section| section.title().eq_ignore_ascii_case(title))
}
