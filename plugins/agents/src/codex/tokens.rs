//! Turning running totals into one usage event a response.

use std::sync::Arc;
use stillroom_model::{Body, Event, Id, Session, Time, Usage};
use stillroom_read::Json;

/// Input (cached included), cached input, cache writes, and output (reasoning included).
type Counts = [u64; 4];

pub enum Note {
    Settings { model: Option<String>, window: Option<u64>, fast: Option<bool> },
    Running { total: Option<Counts>, last: Option<Counts>, window: Option<u64>, time: Option<Time> },
    Response { id: Option<Id>, counts: Counts, time: Option<Time> },
}

pub fn settings(payload: Json) -> Note {
    let settings = Some(payload.get("thread_settings")).filter(|settings| settings.exists()).unwrap_or(payload);
    let fast = settings.get("service_tier").as_str().map(|tier| matches!(tier, "priority" | "fast"));
    Note::Settings { model: settings.get("model").string(), window: window(payload), fast }
}

pub fn counts(payload: Json, time: Option<Time>) -> Note {
    let read = |usage: Json| {
        let keys = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
        usage.exists().then(|| usage.pick(keys).map(Json::count))
    };
    let info = payload.get("info");
    match read(payload.get("usage")) {
        Some(counts) => Note::Response { id: payload.get("response_id").as_str().map(Id::of), counts, time },
        None => Note::Running {
            total: read(info.get("total_token_usage")),
            last: read(info.get("last_token_usage")),
            window: window(info),
            time,
        },
    }
}

fn window(holder: Json) -> Option<u64> {
    Some(holder.get("model_context_window").count()).filter(|&tokens| tokens > 0)
}

#[derive(Default)]
pub struct Meter {
    model: Arc<str>,
    window: Option<u64>,
    fast: bool,
    total: Counts,
    last_counted: Counts,
    /// The file has a record for each response, so its running totals are not added too.
    itemised: bool,
}

impl Meter {
    pub fn settle(&mut self, note: Note, session: &Session) -> Option<Event> {
        let (id, counts, time) = match note {
            Note::Settings { model, window, fast } => {
                self.model = model.map_or_else(|| self.model.clone(), Into::into);
                (self.window, self.fast) = (window.or(self.window), fast.unwrap_or(self.fast));
                return None;
            }
            Note::Running { total, last, window, time } => {
                let is_news = window.is_some() && std::mem::replace(&mut self.window, window) != window;
                let total = total.or(last)?;
                let before = std::mem::replace(&mut self.total, total);
                if total == before || self.itemised {
                    return is_news.then(|| Event::at(time, Body::Usage(Usage { window, ..Usage::default() })));
                }
                self.last_counted =
                    last.unwrap_or_else(|| std::array::from_fn(|field| total[field].saturating_sub(before[field])));
                // A fork replays these with new times, so the numbers themselves are the identity.
                let fingerprint = total.into_iter().chain(self.last_counted).fold(Id::of("tokens"), Id::and_number);
                (fingerprint.within(Id::of(&session.id)), self.last_counted, time)
            }
            Note::Response { id, counts, time } => {
                let is_first = !std::mem::replace(&mut self.itemised, true);
                (!is_first || counts != self.last_counted).then_some((id.unwrap_or_default(), counts, time))?
            }
        };
        let [context, cache_read, cache_write, output] = counts;
        let input = context.saturating_sub(cache_read + cache_write);
        let (model, window, fast) = (self.model.clone(), self.window, self.fast);
        let usage = Usage {
            model,
            input,
            output,
            cache_read,
            cache_write,
            context,
            window,
            fast,
            trailing: true,
            ..Usage::default()
        };
        (context + output > 0).then(|| Event { id, ..Event::at(time, Body::Usage(usage)) })
    }
}
