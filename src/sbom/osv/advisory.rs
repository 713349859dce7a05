//! One OSV record.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Query, rating};
use crate::{
    base::escape,
    sbom::{
        Ecosystem,
        cyclonedx::{AdvisorySource, Rating, Reference, Vulnerability},
        saved::AdvisorySeverity,
    },
};

const ID_CHARS: usize = 128;
const SUMMARY_CHARS: usize = 300;
const DETAIL_CHARS: usize = 2_000;
const ALIASES: usize = 32;
const RATINGS: usize = 8;

#[derive(Debug, Deserialize)]
pub(crate) struct Advisory {
    pub(crate) id: String,
    pub(super) modified: Option<Timestamp>,
    published: Option<Timestamp>,
    withdrawn: Option<Timestamp>,
    summary: Option<String>,
    details: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    aliases: Vec<String>,
    /// What a distribution's record is about.
    #[serde(default, deserialize_with = "or_empty")]
    upstream: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    severity: Vec<Score>,
    #[serde(default, deserialize_with = "or_empty")]
    affected: Vec<Affected>,
    #[serde(default)]
    database_specific: Value,
}

#[derive(Debug, Deserialize)]
struct Score {
    score: String,
}

#[derive(Debug, Deserialize)]
struct Affected {
    package: Option<Name>,
    #[serde(default, deserialize_with = "or_empty")]
    ranges: Vec<Range>,
    #[serde(default, deserialize_with = "or_empty")]
    versions: Vec<String>,
    #[serde(default, deserialize_with = "or_empty")]
    severity: Vec<Score>,
    #[serde(default)]
    ecosystem_specific: Value,
}

#[derive(Debug, Deserialize)]
struct Name {
    ecosystem: String,
    name: String,
}

#[derive(Debug, Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Introduced(String),
    Fixed(String),
    LastAffected(String),
    Limit(String),
}

/// The schema lets a list be `null`.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
}

impl Advisory {
    /// A withdrawal may be announced before it takes effect.
    pub(super) fn is_withdrawn(&self, now: Timestamp) -> bool {
        self.withdrawn.is_some_and(|from| from <= now)
    }

    /// The packages that it is about, by their normal names.
    pub(super) fn package_names(&self) -> impl Iterator<Item = String> {
        self.affected.iter().filter_map(|it| it.package.as_ref().map(Name::normal))
    }

    /// What it is about, if it is a distribution's.
    pub(super) fn flaws(&self) -> BTreeSet<&str> {
        self.upstream.iter().map(|id| rating::flaw(id)).collect()
    }

    /// Its ecosystem, or the releases of its distribution. None when it is about several of
    /// either, and so is in the dump of each.
    pub(super) fn own_databases(&self) -> Vec<Cow<'_, str>> {
        fn publisher(database: &str) -> &str {
            match database.split(':').next() {
                Some("Wolfi") => "Chainguard",
                name => name.unwrap_or_default(),
            }
        }
        let packages = self.affected.iter().filter_map(|it| it.package.as_ref());
        let all: Vec<Cow<'_, str>> = packages.map(Name::database).collect();
        if all.iter().all(|it| publisher(it) == publisher(&all[0])) { all } else { Vec::new() }
    }

    fn about<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = &'a Affected> {
        let only_pro = self.is_left_to_pro(query);
        self.affected.iter().filter(move |it| it.names(query) && (!only_pro || it.is_of_pro()))
    }

    /// A flaw that only Ubuntu Pro mends stays open in the entry for the release's own archive,
    /// which therefore says nothing of a build from Pro.
    fn is_left_to_pro(&self, query: &Query) -> bool {
        query.version.contains("esm")
            && self.affected.iter().any(|it| it.is_of_pro() && it.names(query))
    }

    /// OSV's service lists it for such a build all the same.
    pub(super) fn is_mended_by_pro(&self, query: &Query) -> bool {
        self.is_left_to_pro(query) && !self.affects(query)
    }

    /// A range that cannot be put in order is no reason to call a package safe.
    pub(crate) fn affects(&self, query: &Query) -> bool {
        self.covers(query).unwrap_or(true)
    }

    /// Whether the version is among those that it names. `None` when that cannot be told.
    pub(super) fn covers(&self, query: &Query) -> Option<bool> {
        any(self.about(query).map(|affected| affected.covers(query.ecosystem, &query.version)))
    }

    /// The nearest later version in which it is fixed.
    pub(super) fn fixed_version(&self, query: &Query) -> Option<String> {
        let order = |a: &str, b: &str| query.ecosystem.compare(a, b);
        let events = self.about(query).flat_map(Affected::version_ranges).flat_map(|it| &it.events);
        let fixed = events
            .filter_map(|it| if let Event::Fixed(at) = it { Some(at) } else { None })
            .filter(|fixed| fixed.len() <= ID_CHARS)
            .filter(|fixed| order(fixed, &query.version) == Some(Ordering::Greater))
            .min_by(|a, b| order(a, b).unwrap_or(Ordering::Equal))?;
        // OSV leaves out the `v` of a Go module's version.
        let needs_v = query.version.starts_with('v') && !fixed.starts_with('v');
        Some(if needs_v { format!("v{fixed}") } else { fixed.clone() })
    }

    /// Its text is clipped and escaped. The writer fills in `affects`.
    pub(super) fn to_cyclonedx(&self, queries: &[&Query]) -> Vulnerability {
        let time = |time: Option<Timestamp>| time.map(|it| format!("{it:.0}")).unwrap_or_default();
        // Of several, none stands for the whole record, and excusing one must not excuse it.
        let has_one_flaw = self.flaws().len() == 1;
        let upstream = self.upstream.iter().filter(|_| has_one_flaw);
        let mut aliases: Vec<&String> = self.aliases.iter().chain(upstream).collect();
        aliases.sort();
        aliases.dedup();
        let reference = |alias: &String| {
            let database = alias.split('-').next().unwrap_or(alias);
            Reference {
                id: escape::excerpt(alias, ID_CHARS),
                source: AdvisorySource { name: escape::excerpt(database, ID_CHARS) },
            }
        };
        let summary = self.summary.as_deref().unwrap_or_default();
        let details = escape::clip(self.details.as_deref().unwrap_or_default(), DETAIL_CHARS);
        Vulnerability {
            id: escape::excerpt(&self.id, ID_CHARS),
            source: AdvisorySource { name: "OSV".to_owned() },
            references: aliases.into_iter().take(ALIASES).map(reference).collect(),
            ratings: self.ratings(queries),
            description: escape::excerpt(summary, SUMMARY_CHARS),
            detail: escape::lines(&details.replace("\r\n", "\n")).into_owned(),
            published: time(self.published),
            updated: time(self.modified),
            ..Vulnerability::default()
        }
    }

    /// The worst first. One that is about another of its packages does not count.
    fn ratings(&self, queries: &[&Query]) -> Vec<Rating> {
        let ours = queries.iter().flat_map(|query| self.about(query));
        let scores = self.severity.iter().chain(ours.flat_map(|it| &it.severity));
        let mut ratings: Vec<Rating> = scores.filter_map(|it| cvss_rating(&it.score)).collect();
        ratings.extend(self.label(queries).map(|label| Rating {
            severity: label.to_string(),
            method: rating::BY_WORD.to_owned(),
            ..Rating::default()
        }));
        ratings.sort_by_key(|it| std::cmp::Reverse(it.severity.parse::<AdvisorySeverity>().ok()));
        ratings.dedup_by(|a, b| a.vector == b.vector);
        ratings.truncate(RATINGS);
        ratings
    }

    /// Its publisher's own word for the whole record, or for each of our packages.
    fn label(&self, queries: &[&Query]) -> Option<AdvisorySeverity> {
        // The summaries of AlmaLinux and Rocky Linux start so: `Important: curl security update`.
        let is_rpm = queries.iter().all(|it| it.ecosystem == Ecosystem::Rpm);
        let heading = self.summary.as_deref().filter(|_| is_rpm).and_then(|it| it.split_once(':'));
        // Ubuntu gives its word in the place of a vector.
        let words = (self.severity.iter().map(|it| it.score.as_str()))
            .chain(self.database_specific["severity"].as_str())
            .chain(heading.map(|it| it.0));
        let ours = queries.iter().flat_map(|query| self.about(query));
        let each: Option<Vec<_>> = ours.map(Affected::label).collect();
        words.filter_map(rating::severity).chain(each.into_iter().flatten()).max()
    }
}

/// True if one is, and else undecided if one is.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    answers.max_by_key(|answer| (*answer == Some(true), answer.is_none())).unwrap_or(Some(false))
}

fn cvss_rating(vector: &str) -> Option<Rating> {
    let parsed: cvss::Cvss = vector.parse().ok().filter(|_| vector.len() <= SUMMARY_CHARS)?;
    let method = match vector.split('/').next()? {
        "CVSS:4.0" => "CVSSv4",
        "CVSS:3.1" => "CVSSv31",
        "CVSS:3.0" => "CVSSv3",
        _ => "CVSSv2",
    };
    // The parser scores a version 3 vector that lacks a base metric as harmless.
    let has = |metric: &str| vector.split('/').any(|part| part.split(':').next() == Some(metric));
    let base_metrics = ["AV", "AC", "PR", "UI", "S", "C", "I", "A"];
    if method.starts_with("CVSSv3") && !base_metrics.into_iter().all(has) {
        return None;
    }
    Some(Rating {
        source: None,
        score: Some((parsed.score() * 10.0).round() / 10.0),
        severity: parsed.severity().as_str().to_owned(),
        method: method.to_owned(),
        vector: vector.to_owned(),
    })
}

impl Name {
    /// As a query names it. `Ubuntu:Pro:22.04:LTS` mends the packages of `Ubuntu:22.04`, while
    /// variants such as `Ubuntu:Pro:FIPS:22.04:LTS` are other builds.
    fn database(&self) -> Cow<'_, str> {
        let Some(release) = self.ecosystem.strip_prefix("Ubuntu:") else {
            return self.ecosystem.as_str().into();
        };
        format!("Ubuntu:{}", release.trim_start_matches("Pro:").trim_end_matches(":LTS")).into()
    }

    fn normal(&self) -> String {
        let rules = Ecosystem::from_osv_name(&self.ecosystem).unwrap_or(Ecosystem::Generic);
        rules.normal_name(&self.name)
    }
}

impl Affected {
    fn names(&self, query: &Query) -> bool {
        self.package.as_ref().is_some_and(|it| {
            Some(&*it.database()) == query.database.as_deref() && it.normal() == query.name
        })
    }

    fn is_of_pro(&self) -> bool {
        self.package.as_ref().is_some_and(|it| it.ecosystem.starts_with("Ubuntu:Pro:"))
    }

    fn label(&self) -> Option<AdvisorySeverity> {
        let stated =
            ["urgency", "ubuntu_priority"].map(|key| self.ecosystem_specific[key].as_str());
        let words = self.severity.iter().map(|it| it.score.as_str());
        words.chain(stated.into_iter().flatten()).filter_map(rating::severity).max()
    }

    fn covers(&self, ecosystem: Ecosystem, version: &str) -> Option<bool> {
        let order = |other: &str| ecosystem.compare(other, version);
        if self.versions.iter().any(|it| it == version || order(it) == Some(Ordering::Equal)) {
            return Some(true);
        }
        // A list of versions is as old as the record, so it stands in only for a range that has ended.
        let is_listed_in_full =
            |range: &Range| range.has_ended() && self.versions.iter().any(|it| order(it).is_some());
        any(self.version_ranges().map(|range| {
            range.holds(ecosystem, version).or(is_listed_in_full(range).then_some(false))
        }))
    }

    /// Leaves out `GIT` ranges, which are of commits.
    fn version_ranges(&self) -> impl Iterator<Item = &Range> {
        self.ranges.iter().filter(|range| matches!(range.kind.as_str(), "SEMVER" | "ECOSYSTEM"))
    }
}

impl Range {
    fn has_ended(&self) -> bool {
        let count = |kind: fn(&&Event) -> bool| self.events.iter().filter(kind).count();
        count(|it| matches!(it, Event::Fixed(_) | Event::LastAffected(_)))
            >= count(|it| matches!(it, Event::Introduced(_)))
    }

    /// `None` when that depends on a bound that is not a version.
    fn holds(&self, ecosystem: Ecosystem, version: &str) -> Option<bool> {
        let is_before = |event: &Event| match event {
            Event::Introduced(at) => {
                at != "0" && ecosystem.compare(version, at) == Some(Ordering::Less)
            }
            _ => true,
        };
        if self.events.iter().all(is_before) {
            return Some(false);
        }
        let order = |a: &str, b: &str| match (a, b) {
            ("0", "0") => Some(Ordering::Equal),
            ("0", _) | (_, "*") => Some(Ordering::Less),
            (_, "0") => Some(Ordering::Greater),
            _ => ecosystem.compare(a, b),
        };
        let mut is_under_limit = None;
        // Each bound that `version` has passed, and whether it opens the range.
        let mut passed: Vec<(&str, bool)> = Vec::new();
        for event in &self.events {
            match event {
                Event::Limit(limit) => {
                    *is_under_limit.get_or_insert(false) |= order(version, limit)?.is_lt();
                }
                Event::Introduced(at) if order(at, version)?.is_le() => passed.push((at, true)),
                Event::Fixed(at) if order(at, version)?.is_le() => passed.push((at, false)),
                Event::LastAffected(at) if order(at, version)?.is_lt() => passed.push((at, false)),
                _ => {}
            }
        }
        let place = |a: &(&str, bool), b: &(&str, bool)| order(a.0, b.0).unwrap_or(Ordering::Equal);
        passed.sort_by(place);
        // Where one version both ends a span and starts one, the state stays as it was.
        let mut bounds = passed.chunk_by(|a, b| place(a, b).is_eq()).rev();
        let deciding = bounds.find(|tied| tied.iter().all(|(_, opens)| *opens == tied[0].1));
        Some(deciding.is_some_and(|tied| tied[0].1) && is_under_limit.unwrap_or(true))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sbom::{Package, Source};

    fn holds(ecosystem: Ecosystem, events: &Value, version: &str) -> Option<bool> {
        let range: Range =
            serde_json::from_value(json!({"type": "SEMVER", "events": events})).unwrap();
        range.holds(ecosystem, version)
    }

    #[test]
    fn events_count_in_the_order_of_their_versions() {
        let events = json!([
            {"introduced": "2.0.0"}, {"last_affected": "2.10.0"}, {"fixed": "1.5.0"}, {"introduced": "0"},
            {"introduced": "4.0.0"}, {"last_affected": "4.0.0"}
        ]);
        for version in ["0.0.0-alpha", "1.5.0-rc.1", "2.0.0", "2.9.0", "2.10.0", "4.0.0"] {
            assert_eq!(holds(Ecosystem::Npm, &events, version), Some(true), "{version}");
        }
        for version in ["1.5.0", "2.0.0-beta", "2.10.1", "4.0.1"] {
            assert_eq!(holds(Ecosystem::Npm, &events, version), Some(false), "{version}");
        }
        assert_eq!(holds(Ecosystem::Npm, &events, "nightly"), None);
    }

    #[test]
    fn a_limit_ends_a_range_and_python_has_its_own_order() {
        let events = json!([{"introduced": "1.0rc1"}, {"limit": "1.0.post2"}]);
        assert_eq!(holds(Ecosystem::PyPi, &events, "1.0.post1"), Some(true));
        assert_eq!(holds(Ecosystem::PyPi, &events, "1.0b9"), Some(false));
        assert_eq!(holds(Ecosystem::PyPi, &events, "1.1"), Some(false));
    }

    #[test]
    fn a_bound_that_is_no_version_leaves_it_to_the_list_or_undecided() {
        let covers = |events: &Value, versions: &[&str], version: &str| {
            let ranges = json!([{"type": "ECOSYSTEM", "events": events}]);
            let affected = json!({"ranges": ranges, "versions": versions});
            serde_json::from_value::<Affected>(affected).unwrap().covers(Ecosystem::PyPi, version)
        };
        let ended = json!([{"introduced": "0.1"}, {"fixed": "0.2.0-n653"}]);
        assert_eq!(covers(&ended, &["0.1.0"], "0.1"), Some(true));
        assert_eq!(covers(&ended, &["0.1.0"], "1.0"), Some(false));
        assert_eq!(covers(&ended, &[], "1.0"), None);
        assert_eq!(covers(&ended, &[], "0.0.9"), Some(false));
        assert_eq!(covers(&ended, &["release-tag"], "1.0"), None);
        assert_eq!(covers(&ended, &["0.1.0"], "nightly"), None);
        assert_eq!(covers(&json!([{"introduced": "0.2.0-n653"}]), &["0.3"], "1.0"), None);
    }

    #[test]
    fn a_withdrawal_counts_from_its_date() {
        let record = r#"{"id": "A-1", "withdrawn": "2026-08-01T00:00:00Z"}"#;
        let advisory: Advisory = serde_json::from_str(record).unwrap();
        assert!(!advisory.is_withdrawn("2026-07-31T23:59:59Z".parse().unwrap()));
        assert!(advisory.is_withdrawn("2026-08-01T00:00:00Z".parse().unwrap()));
    }

    #[test]
    fn spans_that_touch_are_one_and_an_empty_span_holds_nothing() {
        for end in ["fixed", "last_affected"] {
            let touching =
                json!([{"introduced": "2"}, {end: "3"}, {"introduced": "0"}, {end: "2"}]);
            assert_eq!(holds(Ecosystem::PyPi, &touching, "2.31"), Some(true), "{end}");
            let empty = json!([{"introduced": "1"}, {end: "1"}]);
            assert_eq!(holds(Ecosystem::PyPi, &empty, "2"), Some(false), "{end}");
        }
    }

    #[test]
    fn only_a_whole_vector_about_our_package_rates_it() {
        const HIGH: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N";
        let ratings = |name: &str, vector: &str| {
            let package = json!({"ecosystem": "npm", "name": name});
            let affected = json!([{"package": package, "severity": [{"score": vector}]}]);
            let advisory: Advisory =
                serde_json::from_value(json!({"id": "A", "affected": affected})).unwrap();
            let ours = Package::new(Ecosystem::Npm, "ours", "1.0.0", Source::Registry);
            advisory.ratings(&[&Query::all_for(1, &ours)[0]]).len()
        };
        assert_eq!(ratings("ours", HIGH), 1);
        assert_eq!(ratings("other", HIGH), 0);
        assert_eq!(ratings("ours", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U"), 0);
    }
}
