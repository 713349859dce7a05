//! Builds model.bin from testdata/text. `scripts/train-text` runs it.

pub(super) mod cases;
mod examples;
pub(super) mod real;
mod weights;

use std::{
    env, fs,
    path::{Path, PathBuf},
    thread,
};

use self::cases::Case;

/// The batch whose features show whether the extractor has changed.
const FINGERPRINTED: &str = "languages";
/// A network is trained from each, and their verdicts are averaged.
const SEEDS: [u64; 2] = [1, 2];

pub(super) fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The results come in the order of the items.
fn on_threads<I: Sync, R: Send>(items: &[I], work: impl Fn(&I) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let parts = items.chunks(items.len().div_ceil(8));
        let threads = parts.map(|part| scope.spawn(|| Vec::from_iter(part.iter().map(&work))));
        Vec::from_iter(threads).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

fn fingerprint(batch: &[Case]) -> u32 {
    let examples = examples::of(&Vec::from_iter(batch));
    let numbers = examples.iter().flat_map(|example| &example.sentences).flat_map(|sentence| {
        let rows = sentence.words.iter().flatten().chain(&sentence.context);
        rows.map(|&row| u32::from(row)).chain(sentence.features.iter().copied())
    });
    numbers.fold(0, |hash: u32, number| hash.wrapping_mul(31) ^ number)
}

/// With `MCPVOUCH_BLESS` it writes the model. With `MCPVOUCH_REAL_TEXT`, a list of folders of saved
/// catalogs, it first writes real-features.bin.
#[test]
#[ignore = "takes over a minute"]
fn the_model_is_what_training_builds() {
    let batches = cases::batches(&project("testdata/text/training"));
    let mut examples = examples::of(&Vec::from_iter(batches.values().flatten()));
    let extractor = fingerprint(&batches[FINGERPRINTED]);
    let real_features = project("testdata/text/real-features.bin");
    if let Some(folders) = env::var_os("MCPVOUCH_REAL_TEXT") {
        let files = env::split_paths(&folders).flat_map(|folder| fs::read_dir(folder).unwrap());
        let files = Vec::from_iter(files.map(|file| file.unwrap().path()));
        let all = on_threads(&files, |file| real::sentences_of(file)).concat();
        fs::write(&real_features, real::encode(extractor, &real::hardest(all, &examples))).unwrap();
    }
    let (made_by, real_sentences) = real::decode(&fs::read(real_features).unwrap());
    assert_eq!(made_by, extractor, "the features have changed: run scripts/train-text --servers");
    examples.extend(real::examples(real_sentences));
    let networks = on_threads(&SEEDS, |&seed| weights::network(&examples, seed));
    let built = [weights::table(&examples), networks.concat()].concat();
    let model = project("src/catalog/text/model.bin");
    if env::var_os("MCPVOUCH_BLESS").is_some() {
        fs::write(&model, &built).unwrap();
    }
    assert!(fs::read(model).unwrap() == built, "model.bin is stale: run scripts/train-text");
}
