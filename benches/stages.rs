//! Each stage alone, and the commands end to end through the library.

mod support;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use std::sync::Arc;
use stillroom::extract::audit::Meter;
use stillroom::extract::rules::{RuleFinder, merge};
use stillroom::model::{Line, Statement};
use stillroom::read::Environment;
use stillroom::{History, Selection, rules::Distiller, story};
use stillroom_cluster::{DEFAULT_THRESHOLD, cluster};
use stillroom_rank::{Audience, Bar, Rank};
use support::{Generator, Shape};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BYTES: u64 = 100_000_000;

fn history(shape: Shape, sessions: u64, bytes: u64) -> (tempfile::TempDir, History) {
    let home = tempfile::tempdir().unwrap();
    Generator::new(1).home(home.path(), shape, sessions, bytes).unwrap();
    let selection = Selection { all: true, no_cache: true, folder: Some(home.path().into()), ..Selection::default() };
    let history = History::open(selection, Environment { home: home.path().into(), ..Environment::default() }).unwrap();
    (home, history)
}

fn reading(criterion: &mut Criterion) {
    let finder = Arc::new(RuleFinder::default());
    for (name, shape, sessions) in
        [("claude", Shape::Claude, 100), ("one large file", Shape::Claude, 1), ("codex", Shape::Codex, 100)]
    {
        let ((_home, history), mut group) = (history(shape, sessions, BYTES), criterion.benchmark_group(name));
        group.throughput(Throughput::Bytes(BYTES));
        group.bench_function("read for rules", |bench| bench.iter(|| history.read(finder.clone()).collect().unwrap()));
        group.bench_function("read for usage", |bench| bench.iter(|| history.read(Arc::new(Meter)).collect().unwrap()));
        group.bench_function("rules, end to end", |bench| {
            bench.iter(|| Distiller::new(&history).unwrap().facts().unwrap())
        });
        group.bench_function("audit, end to end", |bench| {
            bench.iter(|| stillroom::audit::run(&history, stillroom::audit::auditor(&history, None, None)).unwrap())
        });
    }
}

fn one_session(criterion: &mut Criterion) {
    let (_home, history) = history(Shape::Claude, 1, 4_000_000);
    let read = || history.transcript_at(&history.found.sources[0], &story::RECORDER, true).unwrap();
    criterion.bench_function("story page of 4 MB", |bench| {
        bench.iter(|| story::page(story::of(&history, &[read()], false), false).unwrap())
    });
}

fn later_stages(criterion: &mut Criterion) {
    let (mut generator, finder) = (Generator::new(2), Arc::new(RuleFinder::default()));
    let code = generator.code(100_000);
    let mut group = criterion.benchmark_group("redact");
    group.throughput(Throughput::Bytes(code.len() as u64));
    group.bench_function("code", |bench| bench.iter(|| stillroom::redact::Redactor::default().text(&code).len()));
    group.finish();

    let clauses: Vec<Statement> = (0..200_000)
        .map(|order| Statement { text: generator.clause().into(), score: 0.5, order, ..Statement::default() })
        .collect();
    criterion.bench_function("cluster 200,000 clauses", |bench| {
        bench.iter_batched(|| clauses.clone(), |clauses| cluster(clauses, DEFAULT_THRESHOLD), BatchSize::PerIteration)
    });

    let (_home, history) = history(Shape::Prompts, 200, 10_000_000);
    let extract = || merge(&finder, history.read(finder.clone()).collect().unwrap().0, history.period);
    criterion.bench_function("extract 10 MB of prompts", |bench| bench.iter(extract));
    let (census, statements) = extract();
    let (groups, rank) = (
        cluster(statements, DEFAULT_THRESHOLD),
        Rank {
            census: Arc::new(census.into()),
            wording: finder.clone(),
            bar: Bar::default(),
            audience: Audience::Everything,
        },
    );
    criterion.bench_function("rank", |bench| bench.iter(|| rank.rank(&groups)));

    let lines: Vec<Line> =
        (0..40).map(|_| Line { text: generator.clause(), seen: Some((3, 9)), ..Line::default() }).collect();
    let render = || stillroom::render::instructions::render(&Default::default(), &lines).unwrap();
    criterion.bench_function("render", |bench| bench.iter(render));
    let text = render();
    criterion.bench_function("tokenise", |bench| bench.iter(|| stillroom_tokenise::count(&text)));
}

criterion_group! {
    name = stages;
    config = Criterion::default().sample_size(10).warm_up_time(std::time::Duration::from_millis(500)).measurement_time(std::time::Duration::from_secs(2));
    targets = reading, one_session, later_stages
}
criterion_main!(stages);
