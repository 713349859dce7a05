use std::collections::{BTreeSet, HashMap};

use crate::model::{Era, Item, Severity, Status, exchange::RequestRef};

/// What a check's function returns. `detail` is one or more full sentences.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) status: Status,
    pub(crate) severity: Option<Severity>,
    pub(crate) undetermined: bool,
    pub(crate) detail: String,
    pub(crate) requests: BTreeSet<RequestRef>,
    /// Members of the evidence, other than requests, that showed it.
    pub(crate) records: BTreeSet<&'static str>,
    pub(crate) items: Vec<Item>,
    /// Takes the place of the check's own advice, where that is about another cause.
    pub(crate) advice: Option<&'static str>,
}

impl Outcome {
    fn new(status: Status, severity: Option<Severity>, detail: impl Into<String>) -> Self {
        let (requests, records, items, advice) = Default::default();
        let detail = detail.into();
        Self { status, severity, undetermined: false, detail, requests, records, items, advice }
    }

    pub(crate) fn pass(detail: impl Into<String>) -> Self {
        Self::new(Status::Pass, None, detail)
    }

    pub(crate) fn info(detail: impl Into<String>) -> Self {
        Self::new(Status::Info, None, detail)
    }

    /// The check does not apply to this server or this plan.
    pub(crate) fn skip(why: impl Into<String>) -> Self {
        Self::new(Status::Skip, None, why)
    }

    /// The check applies, and the server's answers did not let it be told. `why` also says what
    /// to change so that it can be.
    pub(crate) fn undetermined(why: impl Into<String>) -> Self {
        Self { undetermined: true, ..Self::skip(why) }
    }

    /// Part of what the check covers could not be told. A problem in the rest stands; a pass
    /// does not.
    pub(crate) fn partly_undetermined(self, why: impl AsRef<str>) -> Self {
        let why = why.as_ref();
        // An exemption of the undetermined items must not cover this too.
        let has_items = self.items.iter().any(|item| item.undetermined);
        let whole = has_items.then(|| Item::undetermined("server", "all", why));
        let mut outcome = self.marked_undetermined(why);
        outcome.items.extend(whole);
        outcome
    }

    /// Like [`Self::partly_undetermined`], for a part that an exemption can name.
    pub(crate) fn with_undetermined(mut self, item: Item) -> Self {
        let whole = self.undetermined_server_item("all");
        let (why, items) = (item.detail.clone(), std::mem::take(&mut self.items));
        let items = merge_items(items.into_iter().chain(whole).chain([item]));
        Self { items, ..self.marked_undetermined(&why) }
    }

    fn marked_undetermined(self, why: &str) -> Self {
        if self.status.is_problem() || self.undetermined {
            let is_said = self.detail.contains(why);
            let detail = if is_said { self.detail } else { format!("{} {why}", self.detail) };
            Self { undetermined: true, detail, ..self }
        } else {
            Self { status: Status::Skip, undetermined: true, detail: why.to_owned(), ..self }
        }
    }

    pub(crate) fn warn(detail: impl Into<String>) -> Self {
        Self::new(Status::Warn, Some(Severity::Minor), detail)
    }

    pub(crate) fn minor(detail: impl Into<String>) -> Self {
        Self::new(Status::Fail, Some(Severity::Minor), detail)
    }

    pub(crate) fn major(detail: impl Into<String>) -> Self {
        Self::new(Status::Fail, Some(Severity::Major), detail)
    }

    pub(crate) fn critical(detail: impl Into<String>) -> Self {
        Self::new(Status::Fail, Some(Severity::Critical), detail)
    }

    /// The worst of the items, described by `problem` from the number that warn or fail.
    /// With none that do, it is `otherwise`, which keeps the items. An undetermined item makes
    /// the outcome undetermined.
    pub(crate) fn from_items(
        items: impl IntoIterator<Item = Item>,
        otherwise: Self,
        problem: impl FnOnce(usize) -> String,
    ) -> Self {
        let items = merge_items(items.into_iter().chain(otherwise.undetermined_server_item("all")));
        let problems = || items.iter().filter(|item| item.status.is_problem());
        let outcome = match problems().map(|item| (item.status, item.severity)).max() {
            Some((status, severity)) => {
                Self { status, severity, detail: problem(problems().count()), ..otherwise }
            }
            None => otherwise,
        };
        let outcome = match items.iter().find(|item| item.undetermined) {
            Some(first) if !outcome.undetermined => outcome.marked_undetermined(&first.detail),
            _ => outcome,
        };
        Self { items, ..outcome }
    }

    pub(crate) fn cite(self, request: impl Into<RequestRef>) -> Self {
        self.cite_all([request])
    }

    pub(crate) fn cite_all(mut self, requests: impl IntoIterator<Item: Into<RequestRef>>) -> Self {
        self.requests.extend(requests.into_iter().map(Into::into));
        self
    }

    /// Cites a member of the evidence, such as `net.dns` or `launch`.
    pub(crate) fn cite_record(mut self, member: &'static str) -> Self {
        self.records.insert(member);
        self
    }

    /// The problem as an item, unless one of the items already accounts for it.
    fn server_item(&self, era: &str) -> Option<Item> {
        let Self { status, severity, .. } = *self;
        let is_unlisted = status.is_problem() && self.items.iter().all(|item| item.status < status);
        is_unlisted.then(|| Item { status, severity, ..Item::info("server", era, &self.detail) })
    }

    /// What could not be told of the server as a whole, unless an item already accounts for it.
    fn undetermined_server_item(&self, era: &str) -> Option<Item> {
        let is_unlisted = self.undetermined && !self.items.iter().any(|item| item.undetermined);
        is_unlisted.then(|| Item::undetermined("server", era, &self.detail))
    }

    /// The worst outcome, with the items of every era. A problem names the era that has it.
    pub(super) fn worst_of_eras(
        outcomes: impl Iterator<Item = (Option<Era>, Self)>,
    ) -> Option<Self> {
        let mut outcomes: Vec<(Option<Era>, Self)> = outcomes.collect();
        outcomes.sort_by_key(|(_, outcome)| std::cmp::Reverse(outcome.rank()));
        let mut outcomes = outcomes.into_iter();
        let (era, mut worst) = outcomes.next()?;
        let Some((other_era, other)) = outcomes.next() else { return Some(worst) };
        let [era, other_era] =
            [era, other_era].map(|era| era.map(|era| era.to_string()).unwrap_or_default());
        let is_notable = |outcome: &Self| outcome.status.is_problem() || outcome.undetermined;
        if is_notable(&worst) {
            worst.detail = if worst.detail == other.detail {
                format!("In both eras: {}", worst.detail)
            } else if is_notable(&other) {
                format!("In the {era}: {} In the {other_era}: {}", worst.detail, other.detail)
            } else {
                format!("In the {era}: {}", worst.detail)
            };
        }
        if is_notable(&other) || !is_notable(&worst) {
            worst.requests.extend(&other.requests);
            worst.records.extend(&other.records);
        }
        // A policy may exempt every item, so a fault of the whole server becomes an item too.
        if !worst.items.is_empty() || !other.items.is_empty() {
            let of_the_whole = [
                other.server_item(&other_era).filter(|_| !worst.items.is_empty()),
                worst.server_item(&era).filter(|_| !other.items.is_empty()),
                other.undetermined_server_item(&other_era),
                worst.undetermined_server_item(&era),
            ];
            worst.items.extend(of_the_whole.into_iter().flatten());
        }
        worst.undetermined |= other.undetermined;
        worst.items.extend(other.items);
        worst.items = merge_items(worst.items);
        Some(worst)
    }

    /// Problems first, then what could not be told, since a pass in one era says nothing of another.
    fn rank(&self) -> (bool, bool, Status, Option<Severity>) {
        let is_problem = self.status.is_problem();
        (is_problem, self.undetermined && !is_problem, self.status, self.severity)
    }
}

impl Item {
    pub(super) fn minor(kind: &str, name: &str, detail: impl Into<String>) -> Self {
        Self::fail(Severity::Minor, kind, name, detail)
    }

    pub(super) fn major(kind: &str, name: &str, detail: impl Into<String>) -> Self {
        Self::fail(Severity::Major, kind, name, detail)
    }
}

/// One item for each kind and name: the worst, with the details of all that are problems.
fn merge_items(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    /// Bounds the detail of an entry that a server repeats thousands of times.
    const DETAIL_BYTES: usize = 4096;
    let mut merged: Vec<Item> = Vec::new();
    let mut places: HashMap<(String, String), usize> = HashMap::new();
    for mut item in items {
        let place = *places.entry((item.kind.clone(), item.name.clone())).or_insert(merged.len());
        let Some(kept) = merged.get_mut(place) else {
            merged.push(item);
            continue;
        };
        if (item.status, item.severity) > (kept.status, kept.severity) {
            std::mem::swap(kept, &mut item);
        }
        kept.undetermined |= item.undetermined;
        if kept.undetermined && !kept.status.is_problem() {
            kept.status = Status::Skip;
        }
        if (item.status.is_problem() || item.undetermined)
            && kept.detail.len() < DETAIL_BYTES
            && !kept.detail.contains(&item.detail)
        {
            kept.detail = format!("{} {}", kept.detail, item.detail);
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both(stateless: Outcome, handshake: Outcome) -> Outcome {
        let eras = [(Some(Era::Stateless), stateless), (Some(Era::Handshake), handshake)];
        Outcome::worst_of_eras(eras.into_iter()).unwrap()
    }

    fn about(items: Vec<Item>) -> Outcome {
        Outcome::from_items(items, Outcome::pass("Fine."), |n| format!("{n} bad."))
    }

    #[test]
    fn the_worse_era_wins_and_is_named() {
        let outcome = both(Outcome::pass("Fine."), Outcome::major("Bad."));
        assert_eq!(outcome.status, Status::Fail);
        assert_eq!(outcome.detail, "In the handshake era: Bad.");
        assert_eq!(both(Outcome::skip("No."), Outcome::pass("Fine.")).status, Status::Pass);
    }

    #[test]
    fn a_pass_in_one_era_does_not_hide_what_could_not_be_told_in_the_other() {
        let outcome = both(Outcome::pass("Fine."), Outcome::undetermined("Turned away."));
        assert_eq!((outcome.status, outcome.undetermined), (Status::Skip, true));
        assert_eq!(outcome.detail, "In the handshake era: Turned away.");
        let outcome = both(Outcome::undetermined("Turned away."), Outcome::warn("Poor."));
        assert_eq!((outcome.status, outcome.undetermined), (Status::Warn, true));
    }

    #[test]
    fn an_undetermined_item_takes_away_a_pass_and_leaves_a_problem() {
        let unread = Item::undetermined("list", "prompts/list", "Not read.");
        let outcome = about(vec![unread.clone()]);
        assert_eq!((outcome.status, outcome.undetermined), (Status::Skip, true));
        let outcome = about(vec![unread, Item::minor("tool", "a", "One.")]);
        assert_eq!((outcome.status, outcome.undetermined), (Status::Fail, true));
    }

    #[test]
    fn a_finding_is_the_worst_of_its_items_and_holds_each_name_once() {
        let outcome = about(vec![
            Item::warn("tool", "a", "One."),
            Item::minor("tool", "a", "Two."),
            Item::skip("tool", "b", "Not called."),
        ]);
        assert_eq!((outcome.status, outcome.detail.as_str()), (Status::Fail, "1 bad."));
        assert_eq!(outcome.items[0].detail, "Two. One.");
    }

    #[test]
    fn a_fault_of_the_whole_server_becomes_an_item_beside_the_other_eras_items() {
        let outcome = both(about(vec![Item::warn("tool", "a", "One.")]), Outcome::major("Bad."));
        let is_fault = |item: &Item| item.kind == "server" && item.status == Status::Fail;
        assert!(outcome.items.iter().any(is_fault));
    }
}
