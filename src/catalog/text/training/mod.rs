//! Builds model.bin from testdata/text. `scripts/train-text` runs it.

pub(super) mod cases;
mod examples;
pub(super) mod real;
mod weights;

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    thread,
};

use self::cases::Case;

use crate::base::digest::Digest;

/// The batch whose features show whether the extractor has changed.
const FINGERPRINTED: &str = "mixed";
/// A network is trained from each, and their verdicts are averaged.
const SEEDS: [u64; 3] = [1, 2, 3];

const BATCHES: &str = "testdata/text/training";
const REAL_FEATURES: &str = "testdata/text/real-features.bin";
const MODEL: &str = "src/catalog/text/model.bin";
/// Ties the model to what it learnt from, since training takes too long for every run of the tests.
const RECEIPT: &str = "testdata/text/trained.txt";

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

fn receipt(batches: &BTreeMap<String, Vec<Case>>) -> String {
    let digest = |path| Digest::of(fs::read(project(path)).unwrap());
    format!(
        "batches {}\nreal text {}\nextractor {}\nmodel {}\n",
        Digest::of(serde_json::to_vec(batches).unwrap()),
        digest(REAL_FEATURES),
        fingerprint(&batches[FINGERPRINTED]),
        digest(MODEL),
    )
}

#[test]
fn the_model_was_trained_on_this_data_with_these_features() {
    let written = fs::read_to_string(project(RECEIPT)).unwrap();
    let now = receipt(&cases::batches(&project(BATCHES)));
    assert!(written.lines().eq(now.lines()), "run scripts/train-text, since it is now:\n{now}");
}

/// With `MCPVOUCH_REAL_TEXT`, a list of folders of saved catalogs, it first writes real-features.bin.
#[test]
#[ignore = "scripts/train-text runs it"]
fn train_the_model() {
    let batches = cases::batches(&project(BATCHES));
    let mut examples = examples::of(&Vec::from_iter(batches.values().flatten()));
    let extractor = fingerprint(&batches[FINGERPRINTED]);
    if let Some(folders) = env::var_os("MCPVOUCH_REAL_TEXT") {
        let files = env::split_paths(&folders).flat_map(|folder| fs::read_dir(folder).unwrap());
        let files = Vec::from_iter(files.map(|file| file.unwrap().path()));
        let all = on_threads(&files, |file| real::sentences_of(file)).concat();
        let kept = real::encode(extractor, &real::kept(all, &examples));
        fs::write(project(REAL_FEATURES), kept).unwrap();
    }
    let (made_by, real_sentences) = real::decode(&fs::read(project(REAL_FEATURES)).unwrap());
    assert_eq!(made_by, extractor, "the features have changed: run scripts/train-text --servers");
    examples.extend(real::examples(real_sentences));
    let networks = on_threads(&SEEDS, |&seed| weights::network(&examples, seed));
    fs::write(project(MODEL), [weights::table(&examples), networks.concat()].concat()).unwrap();
    fs::write(project(RECEIPT), receipt(&batches)).unwrap();
}
