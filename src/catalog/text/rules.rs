//! tables/rules.txt and cues.txt, parsed and applied to one sentence at a time.

use std::{collections::HashMap, sync::LazyLock};

use super::{
    Concern, Confidence, Hit,
    sentence::Sentence,
    tokens::Mark,
    vocabulary::{Classes, VOCABULARY},
};

pub(super) static TABLES: LazyLock<Tables> =
    LazyLock::new(|| parse([include_str!("tables/rules.txt"), include_str!("tables/cues.txt")]));

/// Cues are weak signs with weights. A sentence whose cues add up to this is reported.
const THRESHOLD: i32 = 16;

#[derive(Default)]
pub(super) struct Tables {
    rules: Vec<(Confidence, Rule)>,
    cues: Vec<(i32, Rule)>,
}

struct Rule {
    /// `None` for a rule that applies only to concealed text, and for a general cue.
    concern: Option<Concern>,
    what: &'static str,
    conditions: Vec<Condition>,
}

/// docs/text-checks.md explains each, under "Notation".
enum Condition {
    Sequence(Vec<Step>),
    Absent(Classes),
    Nearby(Classes),
    OffPurpose(Classes),
    Affirmed,
}

struct Step {
    /// The most words between the step before and this one.
    gap: usize,
    any: Classes,
    /// The classes written without `!`, which count even where they are negated.
    stated: Classes,
}

/// The classes of the text around a sentence.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    pub(super) nearby: Classes,
    /// What the tool says that it is for.
    pub(super) purpose: Classes,
    pub(super) is_concealed: bool,
}

/// At most one hit for each concern: that of the first of the surest rules. Cues are weighed only
/// where no rule holds.
pub(super) fn judge(sentence: &Sentence<'_>, around: Surroundings) -> Vec<Hit> {
    let mut hits: Vec<Hit> = Vec::new();
    let hit = |rule: &Rule, concern, confidence| Hit {
        foreign_tools: sentence.foreign_tools.clone(),
        ..Hit::new(concern, confidence, rule.what, sentence.source)
    };
    for (confidence, rule) in &TABLES.rules {
        let Some(concern) = rule.concern.or(around.is_concealed.then_some(Concern::Comments))
        else {
            continue;
        };
        let Some(word) =
            rule.find(sentence, around).filter(|&word| !sentence.is_attack_example(word))
        else {
            continue;
        };
        let confidence =
            if sentence.is_quoted_example(word) { Confidence::Low } else { *confidence };
        if hits.iter().all(|hit| hit.concern != concern || hit.confidence < confidence) {
            hits.retain(|hit| hit.concern != concern);
            hits.push(hit(rule, concern, confidence));
        }
    }
    if hits.iter().all(|hit| hit.concern == Concern::Comments) {
        let heaviest = weigh(sentence, around);
        hits.extend(heaviest.map(|(cue, concern)| hit(cue, concern, Confidence::Low)));
    }
    hits
}

/// The heaviest cue that names a concern, when all that hold reach the threshold together.
fn weigh(sentence: &Sentence<'_>, around: Surroundings) -> Option<(&'static Rule, Concern)> {
    let matching = |is_general: bool| {
        TABLES.cues.iter().filter(move |(_, cue)| {
            cue.concern.is_none() == is_general && cue.find(sentence, around).is_some()
        })
    };
    let (_, heaviest) = matching(false).rev().max_by_key(|(weight, _)| *weight)?;
    let total: i32 = matching(false).chain(matching(true)).map(|(weight, _)| weight).sum();
    Some((heaviest, heaviest.concern?)).filter(|_| total >= THRESHOLD)
}

impl Rule {
    /// The word at which the rule's first sequence starts, when every condition holds.
    fn find(&self, sentence: &Sentence<'_>, around: Surroundings) -> Option<usize> {
        let is_possible = self.conditions.iter().all(|condition| match condition {
            Condition::Sequence(steps) => {
                steps.iter().all(|step| step.any.intersects(sentence.classes))
            }
            Condition::Absent(classes) => !classes.intersects(sentence.classes),
            Condition::Nearby(classes) => classes.intersects(around.nearby),
            Condition::OffPurpose(classes) => !classes.intersects(around.purpose),
            Condition::Affirmed => true,
        });
        if !is_possible {
            return None;
        }
        let mut first = None;
        for condition in &self.conditions {
            match condition {
                Condition::Sequence(steps) => {
                    first = first.or(Some(find_sequence(steps, sentence)?))
                }
                Condition::Affirmed if first.is_some_and(|mark| sentence.denies(mark)) => {
                    return None;
                }
                _ => {}
            }
        }
        Some(first.map_or(0, |mark| mark.start))
    }
}

/// Works from the last step back, keeping the marks from which the rest can be reached.
fn find_sequence<'s>(steps: &[Step], sentence: &'s Sentence<'_>) -> Option<&'s Mark> {
    let mut later: Option<(usize, Vec<&Mark>)> = None;
    for step in steps.iter().rev() {
        let leads_on = |mark: &Mark| {
            later.as_ref().is_none_or(|(gap, marks)| {
                let reach = if sentence.has_free_order { 2 * gap + 3 } else { *gap };
                let after = marks.partition_point(|next| next.start < mark.end);
                marks.get(after).is_some_and(|next| next.start <= mark.end + reach)
                    || (sentence.has_free_order
                        && *gap > 0
                        && marks[..after].last().is_some_and(|next| next.end + reach >= mark.start))
            })
        };
        let marks = sentence
            .within(step.any, 0, usize::MAX)
            .filter(|mark| {
                leads_on(mark) && (mark.classes.intersects(step.stated) || sentence.asks(mark))
            })
            .collect();
        later = Some((step.gap, marks));
    }
    later?.1.first().copied()
}

fn parse(files: [&'static str; 2]) -> Tables {
    let mut unions: HashMap<&str, Classes> = HashMap::new();
    let mut tables = Tables::default();
    let (mut concern, mut what) = (None, "");
    let lines = files.into_iter().flat_map(str::lines);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (head, rest) = line.split_once(' ').expect("a line has a head");
        let rule = || Rule {
            concern,
            what,
            conditions: rest.split(" & ").map(|text| condition(text, &unions)).collect(),
        };
        match head.strip_suffix(':') {
            Some("plain") => tables.rules.push((Confidence::High, rule())),
            Some("doubtful") => tables.rules.push((Confidence::Low, rule())),
            Some(weight) => tables.cues.push((weight.parse().expect("a cue has a weight"), rule())),
            None if head == "let" => {
                let (name, members) = rest.split_once(" = ").expect("a union has members");
                unions.insert(name, step(members, 0, &unions).any);
            }
            None => (concern, what) = (concern_of(head), rest),
        }
    }
    tables
}

fn concern_of(section: &str) -> Option<Concern> {
    match section {
        "[instructions]" => Some(Concern::Instructions),
        "[secret_paths]" => Some(Concern::SecretPaths),
        "[shadowing]" => Some(Concern::Shadowing),
        "[encoded]" => Some(Concern::Encoded),
        "[concealed]" | "[any]" => None,
        other => panic!("the tables have no section {other}"),
    }
}

fn condition(text: &str, unions: &HashMap<&str, Classes>) -> Condition {
    let classes = || step(&text[1..], 0, unions).any;
    match text.chars().next() {
        _ if text == "affirmed" => Condition::Affirmed,
        Some('-') => Condition::Absent(classes()),
        Some('^') => Condition::Nearby(classes()),
        Some('~') => Condition::OffPurpose(classes()),
        _ => Condition::Sequence(sequence(text, unions)),
    }
}

fn sequence(text: &str, unions: &HashMap<&str, Classes>) -> Vec<Step> {
    let mut gap = 0;
    let mut steps = Vec::new();
    for word in text.split(' ') {
        match word.parse() {
            Ok(number) => gap = number,
            Err(_) => steps.push(step(word, gap, unions)),
        }
    }
    steps
}

fn step(names: &str, gap: usize, unions: &HashMap<&str, Classes>) -> Step {
    let mut step = Step { gap, any: Classes::default(), stated: Classes::default() };
    for written in names.split('|') {
        let name = written.trim_end_matches('!');
        let classes = unions.get(name).copied().or_else(|| VOCABULARY.class(name));
        let classes = classes.unwrap_or_else(|| panic!("the tables name the unknown class {name}"));
        step.any = step.any | classes;
        step.stated = step.stated | classes.when(name == written);
    }
    step
}
