use anyhow::Result;
use crossbeam_channel::{Receiver, bounded};
use std::collections::VecDeque;

/// Sets how many threads do parallel work. Call it once, before any pipeline.
pub fn use_threads(count: usize) -> Result<()> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(count).build_global()?)
}

/// Runs `work` on every core and hands the results to `sink` in the order of `items`.
/// At most `in_flight` results exist at once.
///
/// Only the calling thread ever waits, so `sink` may block on a channel without starving the pool.
pub fn map_in_order<T: Sync, R: Send>(
    items: &[T],
    in_flight: usize,
    work: impl Fn(&T) -> R + Sync,
    mut sink: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    // Within the pool the other threads have work of their own, and waiting for them could deadlock.
    if rayon::current_thread_index().is_some() {
        return items.iter().map(work).try_for_each(sink);
    }
    // Runs of neighbours keep the cost of waking this thread small beside that of tiny items.
    let run_length = (items.len() / (rayon::current_num_threads() * 64)).clamp(1, in_flight.div_ceil(32));
    rayon::in_place_scope_fifo(|scope| {
        let mut runs = items.chunks(run_length);
        let mut pending = VecDeque::new();
        loop {
            for run in runs.by_ref().take(in_flight / run_length - pending.len()) {
                let (sender, receiver) = bounded(1);
                let work = &work;
                scope.spawn_fifo(move |_| _ = sender.send(run.iter().map(work).collect::<Vec<R>>()));
                pending.push_back(receiver);
            }
            // A closed channel means that the work panicked, which the scope then passes on.
            let Some(Ok(results)) = pending.pop_front().map(|next| next.recv()) else { return Ok(()) };
            results.into_iter().try_for_each(&mut sink)?;
        }
    })
}

/// Runs blocking work, such as reading a pipe, beside the caller. The result arrives on the channel.
pub fn background<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> Receiver<R> {
    let (sender, receiver) = bounded(1);
    std::thread::spawn(move || _ = sender.send(work()));
    receiver
}
