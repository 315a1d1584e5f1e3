//! Rebuilds `data/classifier.bin` from `training/*.tsv`. The same examples always give the same weights.

use anyhow::{Context, Result};
use std::fs;
use std::path::Path;
use stillroom_extract::rules::classifier::{
    BUCKETS, RULE_BIAS, SCALE, TOPIC_BIAS, TOPICS_PER_BUCKET, feature_value, features,
};
use stillroom_model::Id;
use stillroom_model::words::Words;

const EPOCHS: u64 = 12;
/// Leaving features out at random keeps the model from leaning on any one word.
const DROPPED_IN_TEN: u64 = 4;

struct Example {
    label: String,
    features: Vec<u32>,
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files: Vec<_> = fs::read_dir(root.join("training"))?.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "tsv"));
    files.sort();
    let mut examples = Vec::new();
    for file in files {
        for line in fs::read_to_string(&file)?.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (label, text) =
                line.split_once('\t').with_context(|| format!("{}: no tab in `{line}`", file.display()))?;
            examples.push(Example { label: label.into(), features: features(text, &Words::of(text)) });
        }
    }
    let mut topics: Vec<&str> =
        examples.iter().map(|example| &*example.label).filter(|label| !matches!(*label, "rule" | "none")).collect();
    topics.sort();
    topics.dedup();

    let rule = train_rule(&examples);
    // Train with every topic in every bucket, keep each bucket's strongest, and train those again.
    let mut rows: Vec<Vec<(u8, f32)>> = vec![Vec::new(); BUCKETS];
    for example in &examples {
        let Ok(topic) = topics.binary_search(&&*example.label) else { continue };
        for row in example.features.iter().map(|&bucket| bucket as usize) {
            if rows[row].iter().all(|entry| entry.0 != topic as u8) {
                rows[row].push((topic as u8, 0.0));
            }
        }
    }
    train_topics(&examples, &topics, &mut rows);
    for row in &mut rows {
        row.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        row.truncate(TOPICS_PER_BUCKET);
    }
    train_topics(&examples, &topics, &mut rows);

    let stored = |weight: f32| (weight * SCALE).round() as i8 as u8;
    let mut bytes: Vec<u8> = rule.into_iter().map(stored).collect();
    for mut row in rows {
        row.resize(TOPICS_PER_BUCKET, (0, 0.0));
        bytes.extend(row.into_iter().flat_map(|(topic, weight)| [topic, stored(weight)]));
    }
    bytes.extend(topics.join("\n").bytes());
    fs::write(root.join("data/classifier.bin"), bytes)?;
    println!("{} examples, {} topics", examples.len(), topics.len());
    Ok(())
}

/// Visits the examples in a fixed shuffled order: label, surviving buckets, their value, and the learning rate.
fn each_step(examples: &[Example], mut step: impl FnMut(&str, &[usize], f32, f32)) {
    for epoch in 0..EPOCHS {
        let mut order: Vec<(Id, &Example)> = (0..).map(|index| Id(epoch).and_number(index)).zip(examples).collect();
        order.sort_by_key(|entry| entry.0);
        for (seed, example) in order {
            let survives = |bucket: &&u32| seed.and_number(u64::from(**bucket)).0 % 10 >= DROPPED_IN_TEN;
            let buckets: Vec<usize> = example.features.iter().filter(survives).map(|&bucket| bucket as usize).collect();
            let value = feature_value(example.features.len()) * 10.0 / (10 - DROPPED_IN_TEN) as f32;
            step(&example.label, &buckets, value, 1.0 - epoch as f32 / EPOCHS as f32);
        }
    }
}

fn train_rule(examples: &[Example]) -> Vec<f32> {
    let mut weights = vec![0f32; BUCKETS];
    each_step(examples, |label, buckets, value, rate| {
        let sum: f32 = buckets.iter().map(|&bucket| weights[bucket] * value).sum();
        let error = f32::from(label != "none") - 1.0 / (1.0 + (-RULE_BIAS - sum).exp());
        buckets.iter().for_each(|&bucket| weights[bucket] += 0.06 * rate * error * value);
    });
    weights
}

fn train_topics(examples: &[Example], topics: &[&str], rows: &mut [Vec<(u8, f32)>]) {
    each_step(examples, |label, buckets, value, rate| {
        let mut odds = vec![TOPIC_BIAS; topics.len()];
        buckets
            .iter()
            .flat_map(|&bucket| &rows[bucket])
            .for_each(|&(topic, weight)| odds[usize::from(topic)] += weight * value);
        odds.iter_mut().for_each(|log_odds| *log_odds = log_odds.min(60.0).exp());
        let (total, right) = (1.0 + odds.iter().sum::<f32>(), topics.binary_search(&label).ok());
        for &bucket in buckets {
            for (topic, weight) in &mut rows[bucket] {
                let topic = usize::from(*topic);
                *weight += 0.15 * rate * value * (f32::from(right == Some(topic)) - odds[topic] / total);
            }
        }
    });
}
