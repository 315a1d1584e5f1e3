use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(600);

/// Counts attempts over ten minutes.
#[derive(Default)]
pub struct Limits(Mutex<HashMap<String, (Instant, u32)>>);

impl Limits {
    /// Counts one attempt, and says whether it is within `most`.
    pub fn allows(&self, who: &str, most: u32) -> bool {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if counts.len().is_power_of_two() {
            counts.retain(|_, (since, _)| since.elapsed() < WINDOW);
        }
        let (since, count) = counts.entry(super::secrets::hash(who)).or_insert((Instant::now(), 0));
        (*since, *count) =
            if since.elapsed() < WINDOW { (*since, count.saturating_add(1)) } else { (Instant::now(), 1) };
        *count <= most
    }

    /// Takes back an attempt that turned out to be honest.
    pub fn forgive(&self, who: &str) {
        if let Some((_, count)) =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).get_mut(&super::secrets::hash(who))
        {
            *count = count.saturating_sub(1);
        }
    }
}
