//! What changed outside the catalog: the target, the code and the verdicts.

use super::{Heading, Item, Line, Span, listed, name, plain, reveal, wording};
use crate::{
    drift::{Drift, Movement, PackageChange, PackageMovement, VerdictChange, word_edits},
    model::{Conclusion, Severity},
};

pub(super) fn facts(drift: &Drift) -> Vec<Line> {
    let target = drift.new_target.as_ref().or(drift.old_target.as_ref());
    let target = target.filter(|_| drift.other_targets().is_none());
    let target = target.map(|it| vec![plain("Target: "), Span::Name(reveal::text(&it.endpoint))]);
    let score = drift.score.map(|it| format!("Score: {} → {} ({:+})", it.old, it.new, it.delta));
    target.into_iter().chain(score.map(|score| vec![plain(score)])).collect()
}

/// `a → b`, or just `a` where they are the same.
fn versions(package: &PackageChange) -> Line {
    let mut sides =
        Vec::from_iter(package.old.iter().chain(&package.new).filter(|it| !it.is_empty()));
    sides.dedup();
    Vec::from_iter(sides.into_iter().map(|side| vec![name(side)])).join(&plain(" → "))
}

pub(super) fn code(drift: &Drift) -> Vec<(Heading, Item)> {
    let changes = drift.code().changes.iter().map(|change| Item {
        fails: change.fails,
        is_critical: change.severity == Severity::Critical,
        head: vec![plain(reveal::text(&change.summary))],
        ..Item::default()
    });
    let subjects = drift.subject().iter().map(|change| {
        let [old, new] = [&change.old, &change.new]
            .map(|side| side.as_deref().map_or(plain("none"), |it| Span::Name(reveal::text(it))));
        let head = vec![plain(format!("{}: ", change.part)), old, plain(" → "), new];
        Item { head, ..Item::default() }
    });
    let moved = drift.other_targets().map(|(old, new)| {
        let words = wording::marked(&word_edits(&old.to_string(), &new.to_string()));
        Item { head: [vec![plain("target: ")], words].concat(), ..Item::default() }
    });
    let target = drift.new_target.as_ref().map(|target| target.endpoint.as_str());
    let (own, others): (Vec<_>, Vec<_>) = (drift.code().packages.iter())
        .partition(|it| target == Some(&format!("{}:{}", it.ecosystem, it.name)));
    let [own, others] = [own, others].map(|them| packages(them.into_iter()));
    changes
        .chain(moved)
        .chain(own)
        .chain(subjects)
        .chain(others)
        .map(|item| (Heading::Code, item))
        .collect()
}

/// One item for each kind of movement. Other contents at the same version always stand alone.
pub(super) fn packages<'p>(
    changes: impl Iterator<Item = &'p PackageChange>,
) -> impl Iterator<Item = Item> {
    let kind = |it: &'p PackageChange| (it.change, !it.fails, &it.ecosystem);
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|it| kind(it));
    let groups =
        changes.chunk_by(|a, b| kind(a) == kind(b) && a.change != PackageMovement::HashChanged);
    let item = |group: &[&PackageChange]| {
        let PackageChange { change, ecosystem, fails, .. } = group[0];
        let lead = match group.len() {
            1 => format!("{change}: "),
            n => format!("{n} {change}: "),
        };
        let packages = listed(group.iter().map(|it| {
            let versions = versions(it);
            let gap = (!versions.is_empty()).then(|| plain(" "));
            [name(&it.name)].into_iter().chain(gap).chain(versions).collect()
        }));
        let ecosystem = plain(format!(" ({})", reveal::name(ecosystem)));
        let head = [vec![plain(lead)], packages, vec![ecosystem]].concat();
        Item { fails: *fails, head, ..Item::default() }
    };
    Vec::from_iter(groups.map(item)).into_iter()
}

pub(super) fn verdicts(drift: &Drift) -> Vec<(Heading, Item)> {
    let mut groups: Vec<Vec<&VerdictChange>> = Vec::new();
    for change in drift.verdicts() {
        let key = |it: &VerdictChange| (it.change, it.old, it.new, it.fails, it.items.is_empty());
        let like = groups.iter_mut().find(|group| key(group[0]) == key(change));
        match like.filter(|_| !change.fails && change.items.is_empty()) {
            Some(group) => group.push(change),
            None => groups.push(vec![change]),
        }
    }
    let item = |group: Vec<&VerdictChange>| {
        let VerdictChange { old, new, change, items, fails, .. } = group[0];
        let [old, new] = [old, new]
            .map(|side| side.as_ref().map_or("not made".to_owned(), Conclusion::to_string));
        let mut head = listed(group.iter().map(|it| vec![name(it.id.as_str())]));
        head.push(plain(format!(": {old} → {new}, {change}")));
        head.extend((!items.is_empty()).then(|| plain(": ")));
        head.extend(listed(items.iter().map(|item| match item.split_once(' ') {
            Some((kind, named)) => vec![plain(format!("{} ", reveal::name(kind))), name(named)],
            None => vec![name(item)],
        })));
        let is_worse = *fails || *change <= Movement::HigherSeverity;
        let heading = if is_worse { Heading::Worse } else { Heading::Verdicts };
        (heading, Item { fails: *fails, head, ..Item::default() })
    };
    groups.into_iter().map(item).collect()
}
