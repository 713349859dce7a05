//! The sentences that every format for people shares. They are not yet escaped.

use std::collections::{HashMap, HashSet};

use crate::{
    base::{escape, words},
    catalog::{Catalog, Tool, ToolKind},
    checks::registry,
    image::PinnedImage,
    model::Target,
    model::{
        Blocked, Counts, Finding, Item, Layer, Phase, Report, Score, Status, Transport, Verdict,
    },
    package::{AttestedPackage, Provenance},
};

pub(crate) fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ready => "Ready",
        Verdict::ReadyWithWarnings => "Ready, with warnings",
        Verdict::NotReady => "Not ready",
        Verdict::Incomplete => "Incomplete",
        Verdict::Undetermined => "Could not be told",
    }
}

/// The status whose colour and mark stand for a verdict.
pub(crate) fn tone(verdict: Verdict) -> Status {
    match verdict {
        Verdict::Ready => Status::Pass,
        Verdict::ReadyWithWarnings | Verdict::Undetermined => Status::Warn,
        Verdict::NotReady | Verdict::Incomplete => Status::Fail,
    }
}

/// The status whose colour stands for a category's score.
pub(crate) fn score_tone(score: u32) -> Status {
    match score {
        90.. => Status::Pass,
        60.. => Status::Warn,
        _ => Status::Fail,
    }
}

pub(crate) fn mark(status: Status) -> &'static str {
    match status {
        Status::Pass => "✓",
        Status::Warn => "!",
        Status::Fail => "✗",
        Status::Info => "i",
        Status::Skip => "–",
    }
}

pub(crate) const UNTOLD: &str = "could not be told";

/// Whether all that a finding says is that it could not be told.
pub(crate) fn is_untold(finding: &Finding) -> bool {
    finding.undetermined && !finding.status.is_problem()
}

/// The status whose colour stands for a finding. What could not be told is no skip and no fault.
pub(crate) fn finding_tone(finding: &Finding) -> Status {
    if is_untold(finding) { Status::Info } else { finding.status }
}

/// `fail, major`, `warn` or `could not be told`.
pub(crate) fn standing(finding: &Finding) -> String {
    let status = match (finding.status, finding.severity) {
        _ if is_untold(finding) => return UNTOLD.to_owned(),
        (Status::Fail, Some(severity)) => format!("fail, {severity}"),
        (status, _) => status.to_string(),
    };
    if finding.undetermined { format!("{status}; part {UNTOLD}") } else { status }
}

/// What a reader is to act on: failures, then what could not be told, then warnings.
pub(crate) fn agenda(report: &Report) -> Vec<&Finding> {
    let is_due = |finding: &&Finding| finding.status.is_problem() || finding.undetermined;
    let due = report.findings.iter().filter(is_due);
    let mut agenda: Vec<&Finding> = due.filter(|it| why_last(it).is_none()).collect();
    agenda.sort_by_key(|finding| {
        let failure = (finding.status == Status::Fail).then_some(finding.severity);
        std::cmp::Reverse((failure, finding.undetermined))
    });
    agenda
}

pub(crate) const FOOTNOTES: &str = "Less pressing";

/// The warnings that most good servers get, each with why it comes last.
pub(crate) fn footnotes(report: &Report) -> Vec<(&Finding, &'static str)> {
    report.findings.iter().filter_map(|finding| Some((finding, why_last(finding)?))).collect()
}

pub(crate) fn is_footnote(finding: &Finding) -> bool {
    why_last(finding).is_some()
}

fn why_last(finding: &Finding) -> Option<&'static str> {
    why_common(finding.id.as_str())
        .filter(|_| finding.status == Status::Warn && !finding.undetermined)
}

/// Why most good servers get this check's warning, if they do.
pub(crate) fn why_common(check: &str) -> Option<&'static str> {
    match check {
        "protocol.unknown_tool" | "protocol.invalid_params" => Some("usually the SDK's own answer"),
        "catalog.tools.output_schema" => Some("an outputSchema is optional"),
        _ => None,
    }
}

/// Why a run must not be read as clean, in a format that lists only problems.
pub(crate) fn lack_of_an_answer(report: &Report) -> Option<Blocked> {
    let untold = report.findings.iter().filter(|finding| registry::withholds_a_pass(finding));
    let untold: Vec<&Finding> = untold.collect();
    report.blocked.clone().or_else(|| {
        let ids = words::first_of(untold.iter().map(|finding| &finding.id), 5);
        Some(Blocked::new(Layer::Readiness, format!("{ids} {UNTOLD}"), &untold.first()?.detail))
    })
}

/// Why the verdict is what it is.
pub(crate) fn reason(report: &Report) -> String {
    if let Some(Blocked { layer, reason, .. }) = &report.blocked {
        let reason = reason.trim_end_matches('.');
        return match layer {
            Layer::Run => format!("The run was cut short: {reason}."),
            _ => format!("The run stopped at the {layer} layer: {reason}."),
        };
    }
    let untold = report.findings.iter().filter(|finding| is_untold(finding)).count();
    let mut found = match report.counts {
        Counts { fail: 0, warn: 0, pass: 0, .. } => "No check was assessed.".to_owned(),
        Counts { fail: 0, warn: 0, .. } => "No check failed or warned.".to_owned(),
        Counts { fail: 0, warn, .. } => {
            format!("Nothing failed; {} warned.", words::count(warn, "check"))
        }
        Counts { fail, warn: 0, .. } => format!("{} failed.", words::count(fail, "check")),
        Counts { fail, warn, .. } => {
            format!("{} failed and {warn} warned.", words::count(fail, "check"))
        }
    };
    if untold > 0 {
        found += &format!(" {} {UNTOLD}.", words::count(untold, "check"));
    }
    match (report.plan.phases().len(), Phase::ALL.len()) {
        _ if report.target.transport == Transport::File => {
            found + " Only a saved catalog was judged."
        }
        (ran, all) if ran < all => format!("{found} Only {ran} of the {all} phases ran."),
        _ => found,
    }
}

/// `12 passed, 1 failed`, without the statuses that did not occur.
pub(crate) fn tally<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> String {
    let (counts, untold) = counts(findings);
    let parts = [
        (counts.fail, "failed"),
        (untold, UNTOLD),
        (counts.warn, "warned"),
        (counts.pass, "passed"),
        (counts.info, "noted"),
        (counts.skip, "skipped"),
    ];
    let present = parts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}"));
    let tally = present.collect::<Vec<_>>().join(", ");
    if tally.is_empty() { "none".to_owned() } else { tally }
}

/// The findings that could not be told, counted apart from the skips.
pub(crate) fn counts<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> (Counts, usize) {
    let (untold, told): (Vec<&Finding>, Vec<_>) =
        findings.into_iter().partition(|it| is_untold(it));
    (told.iter().map(|finding| finding.status).collect(), untold.len())
}

pub(crate) fn assessed(score: &Score) -> String {
    format!("{} of {} categories assessed", score.assessed, score.categories.len())
}

/// The server's name and version, or failing that its endpoint.
pub(crate) fn subject(report: &Report) -> String {
    let name = report.server.as_ref().and_then(|server| {
        let name = server.name.as_deref()?;
        Some(server.version.as_ref().map_or(name.to_owned(), |version| format!("{name} {version}")))
    });
    name.unwrap_or_else(|| report.target.endpoint.clone())
}

/// A fleet's name for the server.
pub(crate) fn profile(report: &Report) -> Option<&str> {
    report.extras.outcome.as_ref()?.profile.as_deref()
}

/// Labelled facts about a run, other than its target.
pub(crate) fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let mut facts = Vec::from_iter(profile(report).map(|name| ("Profile", name.to_owned())));
    facts.extend(report.package().into_iter().flat_map(package_facts));
    facts.extend(report.image().map(image_fact));
    if let Some(server) = &report.server {
        let name = server.name.as_ref().map_or("unnamed".to_owned(), |_| subject(report));
        facts.push(("Server", format!("{name}, MCP {}", server.protocol_versions.join(" and "))));
    }
    facts.extend(report.catalog.as_ref().map(|catalog| ("Offers", offers(catalog))));
    let tally = tally(&report.findings);
    if report.target.transport == Transport::File {
        facts.push(("Checks", tally));
        return facts;
    }
    facts.push(("Checks", format!("{tally}, in {}", words::millis(report.duration_ms as f64))));
    let left_out = Phase::ALL.iter().filter(|phase| !report.plan.includes(**phase));
    let left_out: Vec<&str> = left_out.map(|phase| phase.name()).collect();
    if !left_out.is_empty() {
        facts.push(("Not run", left_out.join(", ")));
    }
    facts
}

pub(crate) fn image_fact(image: &PinnedImage) -> (&'static str, String) {
    let mut fact = format!("{}, for {}", image.reference(), image.platform);
    if !image.arguments.is_empty() {
        fact += &format!(", started with {}", Target::stdio(&image.arguments).endpoint);
    }
    ("Image", fact)
}

pub(crate) fn package_facts(package: &AttestedPackage) -> Vec<(&'static str, String)> {
    let lock = &package.lock;
    let mut code = format!(
        "{}, locked with {}",
        lock.spec(),
        words::count(lock.packages.len().saturating_sub(1), "other package")
    );
    if !lock.allow_scripts.is_empty() {
        code +=
            &format!("; what the script of {} builds is not pinned", lock.allow_scripts.join(", "));
    }
    let origin = match &package.provenance {
        Provenance::Attested { repository, workflow, commit, .. } => {
            format!("{repository} at {commit}, by {workflow}")
        }
        Provenance::Absent => "the release has no provenance".to_owned(),
        Provenance::Unknown => "unknown: no provenance could be fetched and verified".to_owned(),
    };
    vec![("Package", code), ("Origin", origin)]
}

pub(crate) fn offers(catalog: &Catalog) -> String {
    let others = [
        (catalog.prompts().len(), "prompt"),
        (catalog.resource_templates().len(), "resource template"),
    ];
    let others = others.into_iter().filter(|(n, _)| *n > 0);
    let all = [(catalog.tools().len(), "tool")].into_iter().chain(others);
    all.map(|(n, noun)| words::count(n, noun)).collect::<Vec<_>>().join(", ")
}

/// A tool's arguments as `path, limit?`, the optional ones marked.
pub(crate) fn arguments(tool: Tool<'_>) -> String {
    let schema = &tool.definition()["inputSchema"];
    let required = schema["required"].as_array().into_iter().flatten();
    let required: HashSet<&str> = required.filter_map(|n| n.as_str()).collect();
    let names = schema["properties"].as_object().into_iter().flat_map(|members| members.keys());
    let mark = |name: &str| if required.contains(name) { "" } else { "?" };
    names.map(|name| format!("{name}{}", mark(name))).collect::<Vec<_>>().join(", ")
}

/// The items of a finding that fail, warn or could not be told, in that order.
pub(crate) fn offending(finding: &Finding) -> Vec<&Item> {
    let items = finding.items.iter().filter(|item| item.status.is_problem() || item.undetermined);
    let mut items: Vec<&Item> = items.collect();
    items.sort_by_key(|item| std::cmp::Reverse((item.status, item.severity)));
    items
}

/// Items of one kind, of which a check says the same thing.
pub(crate) struct Group<'f> {
    pub(crate) first: &'f Item,
    pub(crate) names: Vec<&'f str>,
}

impl Group<'_> {
    /// Like [`finding_tone`].
    pub(crate) fn tone(&self) -> Status {
        match self.first {
            Item { status: Status::Skip, undetermined: true, .. } => Status::Info,
            item => item.status,
        }
    }

    /// `tool`, or `12 tools`.
    pub(crate) fn kind(&self) -> String {
        match self.names.len() {
            1 => self.first.kind.clone(),
            n => words::count(n, &self.first.kind),
        }
    }
}

/// Groups items in their order, so that the same sentence about a hundred tools is shown once.
pub(crate) fn grouped<'f>(items: impl IntoIterator<Item = &'f Item>) -> Vec<Group<'f>> {
    let mut groups: Vec<Group<'f>> = Vec::new();
    let mut places = HashMap::new();
    for item in items {
        let place = *places.entry((&item.kind, item.status, &item.detail)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.names.push(&item.name),
            None => groups.push(Group { first: item, names: vec![&item.name] }),
        }
    }
    groups
}

/// The items of a finding that are not shown with the [`agenda`].
pub(crate) fn off_agenda(finding: &Finding) -> impl Iterator<Item = &Item> {
    let is_footnote = is_footnote(finding);
    let items = finding.items.iter();
    items.filter(move |item| is_footnote || !(item.status.is_problem() || item.undetermined))
}

/// The status whose colour stands for what a tool may do.
pub(crate) fn kind_tone(kind: ToolKind) -> Status {
    match kind {
        ToolKind::ReadOnly => Status::Pass,
        ToolKind::Mutating | ToolKind::Unannotated => Status::Warn,
        ToolKind::Destructive => Status::Fail,
    }
}

/// The id of a made-up finding for an incomplete run, which would look clean with no findings.
pub(crate) const INCOMPLETE_ID: &str = "run.incomplete";

/// A finding's detail and then a line for each offending item, already escaped.
pub(crate) fn account(finding: &Finding) -> String {
    let items = offending(finding).into_iter();
    let items = items.map(|item| format!("{} {}: {}", item.kind, item.name, item.detail));
    let lines = [finding.detail.clone()].into_iter().chain(items);
    lines.map(|line| escape::line(&line).into_owned()).collect::<Vec<_>>().join("\n")
}

/// The pieces of a sentence, each with whether it stood between backticks. Those of a quotation are
/// the server's, and stay. A quotation may hold quotation marks, so it is taken to run to the last.
pub(crate) fn code_spans(text: &str) -> impl Iterator<Item = (&str, bool)> {
    fn spans(text: &str) -> impl Iterator<Item = (&str, bool)> {
        let is_balanced = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
        let pieces = text.splitn(if is_balanced { usize::MAX } else { 1 }, '`');
        pieces.zip([false, true].into_iter().cycle())
    }
    let mut is_code = false;
    let start = text.find(|c| {
        is_code ^= c == '`';
        c == '"' && !is_code
    });
    let quoted = start.zip(text.rfind('"')).map(|(start, end)| start..end + 1);
    let quoted = quoted.filter(|it| text[it.clone()].contains('`')).unwrap_or(0..0);
    let quotation = (&text[quoted.clone()], false);
    spans(&text[..quoted.start]).chain([quotation]).chain(spans(&text[quoted.end..]))
}

/// The N of `req#N`.
pub(crate) fn cited_request(cited: &str) -> Option<usize> {
    cited.strip_prefix("req#")?.parse().ok()
}

/// A finding's evidence for a person: `req#N`, or words for a part of the record.
pub(crate) fn citation(cited: &str) -> &str {
    match cited {
        "auth.client" => "the client's registration",
        "auth.token" => "the token",
        "baseline" => "the baseline",
        "egress" => "the server's connections",
        "launch" => "the server's process",
        "net.dns" => "the DNS lookup",
        "net.tcp" => "the connection",
        "net.tls" => "the TLS handshake",
        "plan" => "the run's settings",
        "plan.credentials" => "the run's credentials",
        "saved_listing" => "the saved catalog",
        "supply" => "the server's binary",
        "target" => "the target",
        other => other,
    }
}
