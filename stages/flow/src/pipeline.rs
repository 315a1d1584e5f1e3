use crate::{BoxedStage, Emitter, Stage};
use anyhow::{Error, Result, anyhow};
use crossbeam_channel::{Receiver, bounded};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const BATCHES_IN_FLIGHT: usize = 4;

/// What one stage took in and sent on, and how long it worked.
#[derive(Clone, Debug, Default)]
pub struct StageStats {
    pub name: String,
    pub taken: u64,
    pub emitted: u64,
    pub busy: Duration,
}

/// The first error of a run. Later ones are only its echoes.
#[derive(Clone, Default)]
struct Failure(Arc<Mutex<Option<Error>>>);

impl Failure {
    fn with<R>(&self, use_it: impl FnOnce(&mut Option<Error>) -> R) -> R {
        use_it(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn record(&self, result: Result<()>) {
        if let Err(error) = result {
            self.with(|first| _ = first.get_or_insert(error));
        }
    }

    fn happened(&self) -> bool {
        self.with(|first| first.is_some())
    }
}

/// Running stages whose last one emits `T`. Items keep their order.
#[must_use = "a pipeline reports its errors when it is drained"]
pub struct Pipeline<T> {
    output: Receiver<Vec<T>>,
    threads: Vec<JoinHandle<StageStats>>,
    failure: Failure,
}

impl<T: Send + 'static> Pipeline<T> {
    /// Starts a pipeline with a stage that takes no input.
    pub fn source(name: &str, produce: impl FnOnce(&mut Emitter<T>) -> Result<()> + Send + 'static) -> Self {
        let mut produce = Some(produce);
        Self::spawn(name.into(), Vec::new(), Failure::default(), move |out, stats| {
            let start = Instant::now();
            produce.take().map_or(Ok(()), |produce| produce(out))?;
            stats.busy = start.elapsed();
            Ok(())
        })
    }

    pub fn of(name: &str, items: impl IntoIterator<Item = T> + Send + 'static) -> Self {
        Self::source(name, |out| out.emit_all(items))
    }

    pub fn then<S: Stage<T, Out: 'static> + 'static>(self, stage: S) -> Pipeline<S::Out> {
        self.then_boxed(Box::new(stage))
    }

    pub fn then_all(self, stages: impl IntoIterator<Item = BoxedStage<T>>) -> Self {
        stages.into_iter().fold(self, Self::then_boxed)
    }

    fn then_boxed<U: Send + 'static>(self, mut stage: Box<dyn Stage<T, Out = U>>) -> Pipeline<U> {
        let Self { output: input, threads, failure } = self;
        Pipeline::spawn(stage.name().into(), threads, failure.clone(), move |out, stats| {
            loop {
                let batch = input.recv();
                if failure.happened() {
                    return Ok(());
                }
                let start = Instant::now();
                let Ok(batch) = batch else {
                    stage.finish(out)?;
                    stats.busy += start.elapsed();
                    return Ok(());
                };
                stats.taken += batch.len() as u64;
                batch.into_iter().try_for_each(|item| stage.push(item, out))?;
                stats.busy += start.elapsed();
            }
        })
    }

    fn spawn(
        name: String,
        mut threads: Vec<JoinHandle<StageStats>>,
        failure: Failure,
        mut work: impl FnMut(&mut Emitter<T>, &mut StageStats) -> Result<()> + Send + 'static,
    ) -> Self {
        let (sender, output) = bounded(BATCHES_IN_FLIGHT);
        let shared = failure.clone();
        threads.push(std::thread::spawn(move || {
            let mut out = Emitter::new(sender);
            let mut stats = StageStats { name, ..StageStats::default() };
            let result = catch_unwind(AssertUnwindSafe(|| work(&mut out, &mut stats))).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
                Err(anyhow!("stage `{}` panicked: {text}", stats.name))
            });
            // Recorded while both channels are open, so neighbours never take a failure for the end.
            shared.record(result.and_then(|()| out.flush()));
            StageStats { emitted: out.emitted, busy: stats.busy.saturating_sub(out.waited), ..stats }
        }));
        Self { output, threads, failure }
    }

    /// Runs to the end, handing each result to `sink` on the calling thread.
    pub fn for_each(self, sink: impl FnMut(T) -> Result<()>) -> Result<Vec<StageStats>> {
        let Self { output, threads, failure } = self;
        failure.record(output.iter().flatten().try_for_each(sink));
        drop(output);
        let stats = threads.into_iter().filter_map(|thread| thread.join().ok()).collect();
        failure.with(Option::take).map_or(Ok(stats), Err)
    }

    pub fn collect(self) -> Result<(Vec<T>, Vec<StageStats>)> {
        let mut items = Vec::new();
        let stats = self.for_each(|item| {
            items.push(item);
            Ok(())
        })?;
        Ok((items, stats))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{gather, stage};
    use anyhow::bail;

    #[test]
    fn an_error_stops_an_endless_source() {
        let failing = stage("picky", |n: u64, out| if n == 1000 { bail!("too big") } else { out.emit(n) });
        assert_eq!(Pipeline::of("count", 0..).then(failing).collect().unwrap_err().to_string(), "too big");
    }

    #[test]
    fn a_panic_names_its_stage_and_later_stages_do_not_finish() {
        let finished = Arc::new(Mutex::new(false));
        let flag = finished.clone();
        let panicking = stage("fragile", |n: u64, out| if n == 500 { panic!("broke") } else { out.emit(n) });
        let last = gather("last", move |all: Vec<u64>, out| {
            *flag.lock().unwrap() = true;
            out.emit(all.len())
        });
        let error = Pipeline::of("count", 0..).then(panicking).then(last).collect().unwrap_err();
        assert_eq!(error.to_string(), "stage `fragile` panicked: broke");
        assert!(!*finished.lock().unwrap());
    }

    #[test]
    fn a_failing_sink_ends_the_run() {
        let error = Pipeline::of("count", 0u64..).for_each(|_| bail!("full")).unwrap_err();
        assert_eq!(error.to_string(), "full");
    }
}
