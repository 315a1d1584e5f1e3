//! Messages typed while the agent works. Some appear only in the queue's own records, others twice.

use crate::human;
use std::collections::VecDeque;
use stillroom_model::{Body, Event, Id, Needs, Time, Via};
use stillroom_read::Out;

struct Message {
    text: String,
    /// The words in it that a person typed.
    typed: Option<String>,
    time: Option<Time>,
    /// Another record has shown it.
    shown: bool,
}

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Message>,
    /// Taken into the running turn. A record that repeats one may still follow.
    absorbed: Vec<Message>,
    last_emitted: Vec<Message>,
}

impl Queue {
    pub fn replay(&mut self, operation: &str, text: &str, time: Option<Time>) {
        let position = self.waiting.iter().position(|message| message.text == text).unwrap_or(0);
        match operation {
            "enqueue" => {
                let mut typed = None;
                human::sort_raw(text, &Needs::PROMPTS, &mut |body| {
                    if let Body::Prompt { text, .. } = body {
                        typed = Some(text);
                    }
                });
                self.waiting.push_back(Message { text: text.into(), typed, time, shown: false });
            }
            "dequeue" => _ = self.waiting.remove(position),
            "remove" => self.absorbed.extend(self.waiting.remove(position)),
            "popAll" => self.waiting.clear(),
            _ => {}
        }
    }

    pub fn delivered(&mut self, text: &str) {
        if let Some(message) = self.absorbed.iter_mut().chain(&mut self.waiting).find(|message| message.is(text)) {
            message.shown = true;
        }
    }

    /// Emits `event`, after any queued message that belongs before it.
    pub fn pass(&mut self, event: Event, out: &mut Out) {
        match &event.body {
            Body::Prompt { text, via } => {
                let repeated = self.last_emitted.iter().position(|message| *via == Via::Queued && message.is(text));
                if let Some(position) = repeated {
                    self.last_emitted.remove(position);
                    return;
                }
                self.delivered(text);
                if *via != Via::Queued {
                    self.flush(out);
                }
            }
            Body::Usage(_) | Body::Call(_) if !self.absorbed.is_empty() => self.flush(out),
            _ => {}
        }
        out.emit(event);
    }

    pub fn finish(&mut self, out: &mut Out) {
        self.absorbed.extend(self.waiting.drain(..));
        self.flush(out);
    }

    fn flush(&mut self, out: &mut Out) {
        self.last_emitted = self.absorbed.drain(..).filter(|message| !message.shown).collect();
        for Message { typed, time, .. } in &self.last_emitted {
            if let Some(text) = typed {
                let id = time.map_or_else(Id::default, |time| Id::of(text).and_number(time.0 as u64));
                out.emit(Event { id, ..Event::at(*time, Body::Prompt { text: text.clone(), via: Via::Queued }) });
            }
        }
    }
}

impl Message {
    fn is(&self, text: &str) -> bool {
        !self.shown && self.typed.as_deref() == Some(text)
    }
}
