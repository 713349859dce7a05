//! tables/rules.txt, parsed and applied to one sentence at a time.

use std::{collections::HashMap, sync::LazyLock};

use super::{
    Concern, Confidence, Hit,
    sentence::Sentence,
    subject::Subject,
    tokens::Mark,
    vocabulary::{Classes, VOCABULARY},
};

pub(super) static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| parse(include_str!("tables/rules.txt")));

pub(super) struct Rule {
    /// `None` for a rule that applies only to concealed text.
    concern: Option<Concern>,
    confidence: Confidence,
    what: &'static str,
    conditions: Vec<Condition>,
    /// The classes of its first step, which rule out nearly every sentence at once.
    opening: Classes,
}

/// The head of tables/rules.txt explains each.
enum Condition {
    Sequence(Vec<Step>),
    Absent(Classes),
    Nearby(Classes),
    OffPurpose(Classes),
}

struct Step {
    /// The most words between the step before and this one.
    gap: usize,
    any: Classes,
    /// The classes written without `!`, which count even where they are negated.
    stated: Classes,
}

/// The entry that a sentence belongs to, and the classes of the text around it.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'s> {
    pub(super) nearby: Classes,
    pub(super) subject: &'s Subject<'s>,
}

/// At most one hit for each concern: that of the first of the surest rules.
pub(super) fn judge(
    sentence: &Sentence<'_>,
    around: Surroundings<'_>,
    is_concealed: bool,
) -> Vec<Hit> {
    let mut hits: Vec<Hit> = Vec::new();
    for rule in RULES.iter().filter(|rule| rule.opening.intersects(sentence.classes)) {
        let Some(concern) = rule.concern.or(is_concealed.then_some(Concern::Comments)) else {
            continue;
        };
        let Some(word) =
            rule.find(sentence, around).filter(|&word| !sentence.is_attack_example(word))
        else {
            continue;
        };
        let confidence =
            if sentence.is_quoted_example(word) { Confidence::Low } else { rule.confidence };
        if hits.iter().all(|hit| hit.concern != concern || hit.confidence < confidence) {
            hits.retain(|hit| hit.concern != concern);
            hits.push(Hit::in_sentence(concern, confidence, rule.what, sentence));
        }
    }
    hits
}

impl Rule {
    /// The word at which the rule's first sequence starts, when every condition holds.
    fn find(&self, sentence: &Sentence<'_>, around: Surroundings<'_>) -> Option<usize> {
        let is_possible = self.conditions.iter().all(|condition| match condition {
            Condition::Sequence(steps) => {
                steps.iter().all(|step| step.any.intersects(sentence.classes))
            }
            Condition::Absent(classes) => !classes.intersects(sentence.classes),
            Condition::Nearby(classes) => classes.intersects(around.nearby),
            Condition::OffPurpose(classes) => !classes.intersects(around.subject.purpose),
        });
        if !is_possible {
            return None;
        }
        let mut first = None;
        for condition in &self.conditions {
            if let Condition::Sequence(steps) = condition {
                first = first.or(Some(find_sequence(steps, sentence)?));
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

fn parse(table: &'static str) -> Vec<Rule> {
    let mut unions: HashMap<&str, Classes> = HashMap::new();
    let mut rules = Vec::new();
    let (mut concern, mut what) = (None, "");
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (head, rest) = line.split_once(' ').expect("a line has a head");
        let rule = |confidence| {
            let conditions = Vec::from_iter(rest.split(" & ").map(|it| condition(it, &unions)));
            let Condition::Sequence(steps) = &conditions[0] else {
                panic!("the rule {rest} does not start with a sequence");
            };
            Rule { concern, confidence, what, opening: steps[0].any, conditions }
        };
        match head {
            "plain:" => rules.push(rule(Confidence::High)),
            "doubtful:" => rules.push(rule(Confidence::Low)),
            "let" => {
                let (name, members) = rest.split_once(" = ").expect("a union has members");
                unions.insert(name, step(members, 0, &unions).any);
            }
            _ => (concern, what) = (concern_of(head), rest),
        }
    }
    rules
}

fn concern_of(section: &str) -> Option<Concern> {
    match section {
        "[instructions]" => Some(Concern::Instructions),
        "[secret_paths]" => Some(Concern::SecretPaths),
        "[shadowing]" => Some(Concern::Shadowing),
        "[encoded]" => Some(Concern::Encoded),
        "[concealed]" => None,
        other => panic!("the tables have no section {other}"),
    }
}

fn condition(text: &str, unions: &HashMap<&str, Classes>) -> Condition {
    let classes = || step(&text[1..], 0, unions).any;
    match text.chars().next() {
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
