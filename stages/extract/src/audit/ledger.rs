//! Settling who owns each response, so that it counts once across forks, subagents and progress records.

use super::rows::{Compaction, Load, Response, Rows};
use foldhash::HashMap;
use stillroom_model::{Copies, Extracted, Id, Origin, Period, Session};

/// One conversation's own share of the rows, its subagents' included.
#[derive(Default)]
pub struct Conversation {
    pub session: Session,
    pub project: String,
    pub first_prompt: String,
    pub prompts: usize,
    pub responses: Vec<Response>,
    pub compactions: Vec<Compaction>,
    /// Each load, with the number of responses that carried it.
    pub loads: Vec<(Load, u64)>,
    pub used: Vec<String>,
    pub window: Option<u64>,
    /// It opens with an inherited context, so its first response is no floor.
    pub is_continued: bool,
}

pub fn settle(mut streams: Vec<Extracted<Rows>>, period: Period) -> Vec<Conversation> {
    let mut copies = Copies::order(&mut streams);
    let (mut conversations, mut positions) = (Vec::<Conversation>::new(), HashMap::default());
    // Where each response is kept; `None` for one outside the period.
    let mut owners: HashMap<Id, Option<(u32, u32)>> = HashMap::default();
    owners.reserve(streams.iter().map(|stream| stream.rows.responses.len()).sum());
    for (stream, Extracted { session, project, rows }) in streams.into_iter().enumerate() {
        let position = *positions.entry(Id::of(session.conversation())).or_insert(conversations.len());
        let (subagent, started) = ((session.origin == Origin::Subagent).then(|| Id::of(&session.id)), session.started);
        if position == conversations.len() {
            let session = Session { id: session.conversation().into(), ..session };
            conversations.push(Conversation {
                session,
                project,
                first_prompt: rows.first_prompt,
                ..Conversation::default()
            });
        } else {
            conversations[position].session.saw(session.ended);
        }
        // For each response: how many of this conversation's own, from it to the next compaction, are in the main context.
        let mut carried = Vec::with_capacity(rows.responses.len());
        // Sifted in place: a second copy of every response would cost more than the rest of the audit.
        let mut responses = std::mem::take(&mut conversations[position].responses);
        let (first_new, mut kept) = (responses.len(), responses.len());
        if kept == 0 {
            responses = rows.responses
        } else {
            responses.extend(rows.responses)
        }
        for at in first_new..responses.len() {
            let (earlier, [response, ..]) = responses.split_at_mut(at) else { break };
            let known = copies.aliases(stream, response.id).find_map(|id| owners.get(&id).copied());
            let is_own = known.is_none() && period.holds(response.time.or(started));
            response.chain = Some(response.chain).filter(|chain| !chain.is_unset()).or(subagent).unwrap_or_default();
            carried.push((response.era, u64::from(is_own && response.chain.is_unset())));
            conversations[position].is_continued |= !is_own && kept == 0;
            match known {
                Some(Some((owner, first))) => {
                    let held =
                        if owner as usize == position { earlier } else { &mut conversations[owner as usize].responses };
                    held[first as usize].usage.absorb(&response.usage)
                }
                Some(None) => {}
                None => _ = owners.insert(response.id, is_own.then_some((position as u32, kept as u32))),
            }
            if is_own {
                responses.swap(kept, at);
                kept += 1;
            }
        }
        responses.truncate(kept);
        conversations[position].responses = responses;
        for at in (1..carried.len()).rev() {
            carried[at - 1].1 += if carried[at].0 == carried[at - 1].0 { carried[at].1 } else { 0 };
        }
        let conversation = &mut conversations[position];
        conversation.used.extend(rows.used);
        if subagent.is_none() {
            let mut counts = |id, time: Option<_>| copies.is_first(stream, id) && period.holds(time.or(started));
            conversation.prompts += rows.prompts.into_iter().filter(|&(id, time)| counts(id, time)).count();
            conversation
                .compactions
                .extend(rows.compactions.into_iter().filter(|compaction| counts(compaction.id, compaction.time)));
            let loads = rows
                .loads
                .into_iter()
                .map(|load| (carried.get(load.from as usize).map_or(0, |carried| carried.1), load));
            conversation.loads.extend(loads.filter(|load| load.0 > 0).map(|(responses, load)| (load, responses)));
            conversation.window = rows.window.or(conversation.window);
        }
    }
    conversations.retain(|conversation| conversation.prompts + conversation.responses.len() > 0);
    conversations
}
