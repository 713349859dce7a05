//! Strings that match a schema's `pattern`.

use std::{collections::HashMap, rc::Rc};

use fastrand::Rng;
use regex::{Captures, Regex, RegexBuilder, regex};
use regex_syntax::hir::{Class, Hir, HirKind};

const SOURCE_BYTES: usize = 2048;
const SAMPLE_STEPS: usize = 4096;
/// For one tool, over all its attempts.
const COMPILED: usize = 64;
const ALL_STEPS: usize = 50_000;
/// The characters to take from a class, best first.
const PREFERRED: [&str; 4] =
    ["abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "123456789", "0_-.:/ "];

/// One tool's patterns. A short pattern can be slow to compile and to sample, so both are bounded.
#[derive(Default)]
pub(super) struct Patterns<'s> {
    compiled: HashMap<&'s str, Option<Rc<Pattern>>>,
    steps: usize,
}

impl<'s> Patterns<'s> {
    pub(super) fn get(&mut self, source: &'s str) -> Option<Rc<Pattern>> {
        let is_full = self.compiled.len() == COMPILED;
        if source.len() > SOURCE_BYTES || (is_full && !self.compiled.contains_key(source)) {
            return None;
        }
        self.compiled.entry(source).or_insert_with(|| Pattern::new(source).map(Rc::new)).clone()
    }

    /// A match of about `least` characters or more. Later attempts repeat more freely.
    pub(super) fn sample(
        &mut self,
        pattern: &Pattern,
        least: usize,
        attempt: u32,
        rng: &mut Rng,
    ) -> Option<String> {
        if self.steps > ALL_STEPS {
            return None;
        }
        let least = if attempt.is_multiple_of(2) { least } else { 0 };
        let mut sampler = Sampler { text: String::new(), steps: 0, least, spread: attempt, rng };
        let written = sampler.write(&pattern.tree);
        self.steps += sampler.steps + sampler.text.len();
        written.map(|()| sampler.text)
    }
}

/// A pattern less its flags and lookarounds. Validating the finished arguments holds a sample to those.
pub(super) struct Pattern {
    source: String,
    tree: Hir,
    matcher: Regex,
}

impl Pattern {
    fn new(source: &str) -> Option<Self> {
        let source = ascii_classes(&without_flags(&without_lookarounds(source)));
        let matcher = RegexBuilder::new(&source).size_limit(1 << 20).build().ok()?;
        Some(Self { tree: regex_syntax::parse(&source).ok()?, matcher, source })
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        self.matcher.is_match(text)
    }

    /// Whether it might be about a URL, an address or a host.
    pub(super) fn has_punctuation(&self) -> bool {
        self.source.contains(['/', '@']) || self.source.contains(r"\.")
    }

    pub(super) fn spells_out(&self, text: &str) -> bool {
        self.source.replace('\\', "").contains(text)
    }
}

struct Sampler<'r> {
    text: String,
    steps: usize,
    least: usize,
    spread: u32,
    rng: &'r mut Rng,
}

impl Sampler<'_> {
    fn write(&mut self, tree: &Hir) -> Option<()> {
        self.steps += 1;
        if self.steps + self.text.len() > SAMPLE_STEPS {
            return None;
        }
        match tree.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(class) => {
                let c = self.member_of(class)?;
                self.text.push(c);
            }
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(branches) => {
                let branch = self.rng.choice(branches)?;
                self.write(branch)?;
            }
            HirKind::Repetition(repeat) => {
                let extra = self.rng.u32(..=self.spread);
                let wanted = repeat.min.saturating_add(extra).max(u32::from(self.text.is_empty()));
                for done in 0..repeat.max.unwrap_or(u32::MAX) {
                    if done >= wanted && self.text.len() >= self.least {
                        break;
                    }
                    self.write(&repeat.sub)?;
                }
            }
        }
        Some(())
    }

    fn member_of(&mut self, class: &Class) -> Option<char> {
        let class = match class {
            Class::Unicode(class) => class,
            Class::Bytes(class) => &class.to_unicode_class()?,
        };
        let ranges = class.ranges();
        let holds = |c: &char| {
            let at = ranges.partition_point(|range| range.end() < *c);
            ranges.get(at).is_some_and(|range| range.start() <= *c)
        };
        let held = PREFERRED.iter().map(|set| set.chars().filter(holds).collect::<Vec<char>>());
        let mut held = held.filter(|set| !set.is_empty());
        // A mix of kinds is what a lookahead such as `(?=.*\d)` asks for.
        let set = if self.spread == 0 && self.least == 0 {
            held.next()
        } else {
            self.rng.choice(held.collect::<Vec<_>>())
        };
        set.map_or(ranges.first().map(|range| range.start()), |set| self.rng.choice(set))
    }
}

/// In JSON Schema `\d` and `\w` are ASCII. In the regex crate they are all of Unicode.
fn ascii_classes(source: &str) -> String {
    let ascii = |escape: &Captures<'_>| match &escape[0] {
        r"\d" => "[0-9]".to_owned(),
        r"\w" => "[0-9A-Za-z_]".to_owned(),
        other => other.to_owned(),
    };
    regex!(r"\\.").replace_all(source, ascii).into_owned()
}

/// Under `(?i)`, one wide class takes milliseconds to compile.
fn without_flags(source: &str) -> String {
    regex!(r"\(\?[A-Za-z-]+(?::|(\)))").replace_all(source, "(?:$1").into_owned()
}

fn without_lookarounds(source: &str) -> String {
    let mut kept = String::new();
    let (mut skipped_depth, mut in_class, mut escaped) = (0_usize, false, false);
    for (at, c) in source.char_indices() {
        let is_syntax = !std::mem::replace(&mut escaped, false);
        let opens =
            || ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|open| source[at..].starts_with(open));
        let was_skipping = skipped_depth > 0;
        match c {
            _ if !is_syntax => {}
            '\\' => escaped = true,
            '[' | ']' => in_class = c == '[',
            '(' if !in_class && (was_skipping || opens()) => skipped_depth += 1,
            ')' if !in_class && was_skipping => skipped_depth -= 1,
            _ => {}
        }
        if !was_skipping && skipped_depth == 0 {
            kept.push(c);
        }
    }
    kept
}
