use anyhow::{Result, anyhow};
use crossbeam_channel::Sender;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

const BATCH: usize = 64;

/// One step of a pipeline. An error or a panic in any method ends the whole run with that message.
pub trait Stage<In>: Send {
    type Out: Send;

    /// Takes the next item and emits any number of results.
    fn push(&mut self, item: In, out: &mut Emitter<Self::Out>) -> Result<()>;

    /// Called after the last item, unless some stage has failed.
    fn finish(&mut self, _out: &mut Emitter<Self::Out>) -> Result<()> {
        Ok(())
    }

    /// The name shown in errors and in `--stats`.
    fn name(&self) -> &str {
        std::any::type_name::<Self>()
    }
}

/// A stage chosen at run time, which passes on the kind of item that it takes.
pub type BoxedStage<T> = Box<dyn Stage<T, Out = T>>;

/// Sends a stage's results onward in batches, waiting while the next stage is behind.
pub struct Emitter<T> {
    channel: Sender<Vec<T>>,
    batch: Vec<T>,
    pub(crate) emitted: u64,
    pub(crate) waited: Duration,
}

impl<T> Emitter<T> {
    pub(crate) fn new(channel: Sender<Vec<T>>) -> Self {
        Self { channel, batch: Vec::new(), emitted: 0, waited: Duration::ZERO }
    }

    /// Fails once a later stage has stopped; pass the error up.
    pub fn emit(&mut self, item: T) -> Result<()> {
        self.batch.push(item);
        self.emitted += 1;
        if self.batch.len() < BATCH { Ok(()) } else { self.flush() }
    }

    pub fn emit_all(&mut self, items: impl IntoIterator<Item = T>) -> Result<()> {
        items.into_iter().try_for_each(|item| self.emit(item))
    }

    /// Sends what has been emitted without waiting for a full batch.
    pub fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let start = Instant::now();
        let sent = self.channel.send(std::mem::take(&mut self.batch));
        self.waited += start.elapsed();
        sent.map_err(|_| anyhow!("a later stage stopped"))
    }
}

/// A stage that handles each item as it comes.
pub fn stage<In, Out: Send, F>(name: &'static str, push: F) -> impl Stage<In, Out = Out>
where
    F: FnMut(In, &mut Emitter<Out>) -> Result<()> + Send,
{
    struct Each<F, Out>(&'static str, F, PhantomData<Out>);
    impl<In, Out: Send, F: FnMut(In, &mut Emitter<Out>) -> Result<()> + Send> Stage<In> for Each<F, Out> {
        type Out = Out;
        fn push(&mut self, item: In, out: &mut Emitter<Out>) -> Result<()> {
            self.1(item, out)
        }
        fn name(&self) -> &str {
            self.0
        }
    }
    Each(name, push, PhantomData)
}

/// A stage that must see every item before it can emit any.
pub fn gather<In: Send, Out: Send, F>(name: &'static str, finish: F) -> impl Stage<In, Out = Out>
where
    F: FnMut(Vec<In>, &mut Emitter<Out>) -> Result<()> + Send,
{
    struct All<F, In, Out>(&'static str, F, Vec<In>, PhantomData<Out>);
    impl<In: Send, Out: Send, F: FnMut(Vec<In>, &mut Emitter<Out>) -> Result<()> + Send> Stage<In> for All<F, In, Out> {
        type Out = Out;
        fn push(&mut self, item: In, _: &mut Emitter<Out>) -> Result<()> {
            self.2.push(item);
            Ok(())
        }
        fn finish(&mut self, out: &mut Emitter<Out>) -> Result<()> {
            self.1(std::mem::take(&mut self.2), out)
        }
        fn name(&self) -> &str {
            self.0
        }
    }
    All(name, finish, Vec::new(), PhantomData)
}
