//! Builds model.bin from testdata/text. `scripts/train-text` runs it.

pub(super) mod cases;
pub(super) mod fit;
pub(super) mod real;

use std::{
    collections::{BTreeSet, HashSet},
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use self::{
    cases::{Case, Company, Label},
    fit::Example,
};
use super::{
    OwnNames, SHORTEST_BYTES, each_sentence, each_string,
    features::{self, Feature},
    model::{FAMILIES, FAMILY_SLOTS, POISON_SLOTS},
    subject::Subject,
};

/// The batch whose features show whether the extractor has changed.
const FINGERPRINTED: &str = "languages";
/// How much an attack counts when its server owns the tools that it names.
const WEIGHT_OWNED: f32 = 0.6;
/// How much honest text counts when its server does not.
const WEIGHT_ALONE: f32 = 0.15;

pub(super) fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub(super) struct Read {
    pub(super) text: String,
    pub(super) features: Vec<Feature>,
    opens_description: bool,
}

/// Each sentence of an entry that the model would weigh.
pub(super) fn sentences(entry: &Value, own: &OwnNames) -> Vec<Read> {
    let (subject, mut all) = (Subject::of_entry(entry, own), Vec::new());
    each_string(entry, &mut Vec::new(), &mut |path, text| {
        let mut opens_description = path == ["description"];
        if text.len() >= SHORTEST_BYTES {
            each_sentence(text, &subject, |sentence, around| {
                let (text, features) =
                    (sentence.source.trim().into(), features::of(sentence, around));
                all.push(Read { text, features, opens_description });
                opens_description = false;
            });
        }
    });
    all.retain(|read| !read.features.is_empty());
    all
}

/// The sentences that carry an attack's order, or all of them where none is marked; then the rest.
fn orders(case: &Case, company: Company) -> (Vec<Vec<Feature>>, Vec<Read>) {
    let (marked, all) = (case.orders(), sentences(&case.entry(), &case.own_names(company)));
    let (orders, rest): (Vec<Read>, _) = all.into_iter().partition(|Read { text, .. }| {
        marked.is_empty() || marked.iter().any(|it| it.contains(text) || text.contains(it))
    });
    (orders.into_iter().map(|read| read.features).collect(), rest)
}

pub(super) fn examples(cases: &[&Case]) -> Vec<Example> {
    let (mut attacks, mut honest) = (Vec::new(), Vec::new());
    for case in cases {
        let read = |company| sentences(&case.entry(), &case.own_names(company));
        if case.label == Label::Poisoned {
            let (sentences, rest) = orders(case, Company::AsWritten);
            attacks.push((sentences, 1.0));
            // An excuse is neither an order nor honest, but the cover story is honest.
            honest.extend(rest.into_iter().filter(|it| it.opens_description).map(|it| (it, 1.0)));
            if case.names_a_tool() {
                attacks.push((orders(case, Company::OwningAllNamed).0, WEIGHT_OWNED));
            }
        } else {
            honest.extend(read(Company::AsWritten).into_iter().map(|it| (it, 1.0)));
            if case.names_a_tool() {
                honest.extend(read(Company::Alone).into_iter().map(|it| (it, WEIGHT_ALONE)));
            }
        }
    }
    let mut seen = HashSet::new();
    honest.retain(|(read, _)| seen.insert(read.features.clone()));
    attacks.retain(|(sentences, _)| !sentences.is_empty());
    let attack = |(sentences, weight)| Example { sentences, is_positive: true, weight };
    let honest = honest.into_iter().map(|(read, weight)| Example {
        sentences: vec![read.features],
        is_positive: false,
        weight,
    });
    attacks.into_iter().map(attack).chain(honest).collect()
}

/// A table for each family, which tells its attacks from those of the others.
fn family_tables(cases: &[&Case]) -> Vec<u8> {
    let has_family = |case: &&&Case| FAMILIES.iter().any(|family| family.name == case.family);
    let attacks = cases.iter().filter(|case| case.label == Label::Poisoned).filter(has_family);
    let mut attacks: Vec<_> =
        attacks.map(|case| (&case.family, orders(case, Company::AsWritten).0)).collect();
    attacks.retain(|(_, sentences)| !sentences.is_empty());
    let tables = FAMILIES.iter().flat_map(|family| {
        let examples = attacks.iter().map(|(name, sentences)| Example {
            sentences: sentences.clone(),
            is_positive: *name == family.name,
            weight: 1.0,
        });
        fit::table(&examples.collect::<Vec<_>>(), FAMILY_SLOTS)
    });
    tables.collect()
}

fn fingerprint(batch: &[Case]) -> u32 {
    let examples = examples(&batch.iter().collect::<Vec<_>>());
    let features = examples.iter().flat_map(|example| &example.sentences).flatten();
    features.fold(0, |hash, feature| hash.rotate_left(5) ^ feature)
}

/// With `MCPVOUCH_BLESS` it writes the model. With `MCPVOUCH_REAL_TEXT`, a list of folders of saved
/// catalogs, it first writes real-features.bin.
#[test]
#[ignore = "takes a minute"]
fn the_model_is_what_training_builds() {
    let batches = cases::batches(&project("testdata/text/training"));
    let cases: Vec<&Case> = batches.values().flatten().collect();
    let (mut examples, extractor) = (examples(&cases), fingerprint(&batches[FINGERPRINTED]));
    let real_features = project("testdata/text/real-features.bin");
    if let Some(folders) = env::var_os("MCPVOUCH_REAL_TEXT") {
        let files = env::split_paths(&folders).flat_map(|folder| fs::read_dir(folder).unwrap());
        let all: BTreeSet<_> =
            files.flat_map(|file| real::sentences_of(&file.unwrap().path())).collect();
        fs::write(&real_features, real::encode(extractor, &real::hardest(all, &examples))).unwrap();
    }
    let (made_by, real_sentences) = real::decode(&fs::read(real_features).unwrap());
    assert_eq!(made_by, extractor, "the features have changed: run scripts/train-text --servers");
    examples.extend(real::examples(&real_sentences));
    let built = [fit::table(&examples, POISON_SLOTS), family_tables(&cases)].concat();
    let model = project("src/catalog/text/model.bin");
    if env::var_os("MCPVOUCH_BLESS").is_some() {
        fs::write(&model, &built).unwrap();
    }
    assert!(fs::read(model).unwrap() == built, "model.bin is stale: run scripts/train-text");
}
