//! A story as a page: each diff carried once, and nothing so long that the page would not open.

use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use stillroom_extract::story::{ChangeKind, Hunk, Story};
use stillroom_model::text::{clip, plural};
use stillroom_render::Page;

const LONGEST_LINE: usize = 1_000;
const LONGEST_DIFF: usize = 200_000;
const SHORTEST_CUT: usize = 2_000;
/// What all diffs share, and what all whole files share.
const ROOM: usize = 12 << 20;

#[derive(Serialize)]
struct Data {
    #[serde(flatten)]
    story: Story,
    /// Files changed by a single edit, whose net diff is that edit's: its turn and its position there.
    same_as: BTreeMap<String, (usize, usize)>,
    /// The page lies in a library, and may offer its neighbours.
    in_library: bool,
}

pub fn page(mut story: Story, in_library: bool) -> Result<String> {
    let mut edits: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    for (turn, each) in story.turns.iter().enumerate() {
        each.edits
            .iter()
            .enumerate()
            .for_each(|(position, edit)| edits.entry(&edit.path).or_default().push((turn, position)));
    }
    let (mut same_as, mut room) = (BTreeMap::new(), ROOM);
    for file in &mut story.files {
        if let (Some(&[only]), None) = (edits.get(&*file.path).map(Vec::as_slice), &file.old_path) {
            same_as.insert(file.path.clone(), only);
            file.hunks.clear();
        }
        // The diff of a new file is the whole file already.
        let fits = |text: &String| {
            text.len() <= room.min(2 * LONGEST_DIFF) && text.lines().all(|line| line.len() <= LONGEST_LINE)
        };
        file.content = file.content.take().filter(|text| file.kind != ChangeKind::Added && fits(text));
        room -= file.content.as_ref().map_or(0, String::len);
    }
    let own = story.turns.iter_mut().flat_map(|turn| &mut turn.edits).map(|edit| &mut edit.hunks);
    let mut diffs: Vec<&mut Vec<Hunk>> = own.chain(story.files.iter_mut().map(|file| &mut file.hunks)).collect();
    let sizes: Vec<usize> = diffs.iter().map(|hunks| hunks.iter().map(|hunk| hunk.lines.len()).sum()).collect();
    let mut limits =
        std::iter::successors(Some(LONGEST_DIFF), |limit| Some(limit / 2).filter(|&limit| limit >= SHORTEST_CUT));
    let limit =
        limits.find(|&limit| sizes.iter().map(|&size| size.min(limit)).sum::<usize>() <= ROOM).unwrap_or(SHORTEST_CUT);
    diffs.iter_mut().for_each(|hunks| shorten(hunks, limit));
    Page::Story.render(&story.title.clone(), &Data { story, same_as, in_library })
}

fn shorten(hunks: &mut Vec<Hunk>, mut room: usize) {
    let mut left_out = 0;
    for hunk in hunks.iter_mut() {
        let mut kept = String::new();
        for line in hunk.lines.split_terminator('\n').map(|line| clip(line, LONGEST_LINE)) {
            match room.checked_sub(line.len()).filter(|_| left_out == 0) {
                Some(rest) => {
                    room = rest;
                    kept.extend([&*line, "\n"]);
                }
                None => left_out += 1,
            }
        }
        hunk.lines = kept;
    }
    hunks.retain(|hunk| !hunk.lines.is_empty());
    if let Some(last) = hunks.last_mut().filter(|_| left_out > 0) {
        last.lines += &format!("\\ Shortened: {} left out\n", plural(left_out, "more line"));
    }
}
