//! From a parsed file to rules that are known to make sense.

use std::ops::Range;

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{
    Policy,
    exemption::{About, Exemption},
    rule::{self, BomGate, Gate, Rule},
    schema,
    signer::{Named, Signer},
    syntax::{Member, Node, Parsed, Value},
};
use crate::{
    attest::{InvalidTrust, TrustedSigner},
    model::{Severity, Transport},
    sbom::saved::AdvisorySeverity as Rating,
};

pub(super) fn policy(root: &Node) -> Parsed<Policy> {
    // A later version's keys are unknown here, and its version is the better thing to say.
    if let Value::Table(members) = &root.value
        && let Some(Member { node, .. }) = members.iter().find(|member| member.key == "version")
    {
        version(node)?;
    }
    let top = root.table(schema::TOP_KEYS)?;
    top.require("version", "start the policy with version = 1")?;
    let mut policy = Policy {
        name: top.remark("name")?,
        description: top.remark("description")?,
        ..Policy::default()
    };
    let mut add =
        |node: &Node, gate| policy.rules.push(Rule { gate, span: Some(node.span.clone()) });
    for Member { key, node, .. } in top.members {
        match key.as_str() {
            "target" => target(node, &mut add)?,
            "must_pass" | "must_not_fail" => {
                let gate = if key == "must_pass" { Gate::MustPass } else { Gate::MustNotFail };
                for id in node.list()? {
                    add(id, gate(id.text()?.to_owned().into()));
                }
            }
            "max_fail" => add(node, Gate::MaxFail(node.count()?)),
            "max_warn" => add(node, Gate::MaxWarn(node.count()?)),
            "min_score" => add(node, Gate::MinScore(node.score()?)),
            "min_category_score" => category_scores(node, &mut add)?,
            "forbid_severity" => add(node, Gate::ForbidSeverity(node.text_as(severity)?)),
            "require_phases" => {
                let why = "name the phases that must have run, or remove the key";
                let phases = filled(node, why)?.iter().map(|phase| phase.text_as(str::parse));
                add(node, Gate::RequirePhases(phases.collect::<Parsed<_>>()?));
            }
            "max_age" => add(node, Gate::MaxAge(node.text_as(str::parse)?)),
            "catalog" => catalog(node, &mut add)?,
            "sbom" => sbom(node, &mut add)?,
            _ => {}
        }
    }
    if let Some(node) = top.get("signers") {
        let signers = filled(node, "nobody could have signed; name a signer, or remove the key")?;
        policy.signers = signers.iter().map(signer).collect::<Parsed<_>>()?;
    }
    if let Some(node) = top.get("exemptions") {
        policy.exemptions = node.list()?.iter().map(exemption).collect::<Parsed<_>>()?;
    }
    Ok(policy)
}

fn version(node: &Node) -> Parsed<()> {
    match node.count()? {
        schema::VERSION => Ok(()),
        0 => Err(node.problem("there is no version 0; write version = 1")),
        later => Err(node.problem(format!(
            "this policy is version {later}, and this mcpvouch reads version 1; upgrade mcpvouch"
        ))),
    }
}

fn filled<'n>(node: &'n Node, why: &str) -> Parsed<&'n [Node]> {
    match node.list()? {
        [] => Err(node.problem(format!("this list is empty; {why}"))),
        items => Ok(items),
    }
}

fn texts(items: &[Node]) -> Parsed<Vec<String>> {
    items.iter().map(|item| Ok(item.text()?.trim().to_owned())).collect()
}

fn target(node: &Node, add: &mut impl FnMut(&Node, Gate)) -> Parsed<()> {
    let table = node.table(schema::TARGET_KEYS)?;
    let transport = table.get("transport").map(|node| node.text_as(rule::transport)).transpose()?;
    let endpoint = table.require("endpoint", "give the server's URL or command")?;
    let pin =
        endpoint.text_as(|text| rule::endpoint(transport.unwrap_or(Transport::Http), text))?;
    add(endpoint, Gate::Target(pin));
    Ok(())
}

fn category_scores(node: &Node, add: &mut impl FnMut(&Node, Gate)) -> Parsed<()> {
    match &node.value {
        Value::Table(members) => {
            for Member { key, node, .. } in members {
                add(node, Gate::MinCategoryScore(Some(key.clone()), node.score()?));
            }
        }
        _ => add(node, Gate::MinCategoryScore(None, node.score()?)),
    }
    Ok(())
}

fn catalog(node: &Node, add: &mut impl FnMut(&Node, Gate)) -> Parsed<()> {
    let table = node.table(schema::CATALOG_KEYS)?;
    if let Some(node) = table.get("deny_tools") {
        add(node, Gate::DenyTools(texts(node.list()?)?));
    }
    if let Some(node) = table.get("allow_destructive") {
        add(node, Gate::AllowDestructive(node.flag()?));
    }
    if let Some(node) = table.get("allow_mutating") {
        add(node, Gate::AllowMutating(node.flag()?));
    }
    Ok(())
}

fn sbom(node: &Node, add: &mut impl FnMut(&Node, Gate)) -> Parsed<()> {
    let table = node.table(schema::SBOM_KEYS)?;
    if let Some(node) = table.get("required")
        && node.flag()?
    {
        add(node, Gate::Bom(BomGate::Required));
    }
    if let Some(node) = table.get("max_unverifiable") {
        add(node, Gate::Bom(BomGate::MaxUnverifiable(node.count()?)));
    }
    if let Some(node) = table.get("deny_packages") {
        let patterns = node.list()?.iter().map(|item| item.text_as(super::bom::package_pattern));
        add(node, Gate::Bom(BomGate::DenyPackages(patterns.collect::<Parsed<_>>()?)));
    }
    if let Some(node) = table.get("forbid_vulnerability_severity") {
        add(node, Gate::Bom(BomGate::ForbidVulnerabilities(node.text_as(rating)?)));
    }
    Ok(())
}

fn severity(name: &str) -> Result<Severity, String> {
    match name.trim().to_lowercase().as_str() {
        "minor" => Ok(Severity::Minor),
        "major" => Ok(Severity::Major),
        "critical" => Ok(Severity::Critical),
        _ => Err("the severities of checks are minor, major and critical".to_owned()),
    }
}

fn rating(name: &str) -> Result<Rating, String> {
    match name.trim().to_lowercase().as_str() {
        "low" => Ok(Rating::Low),
        "medium" | "moderate" => Ok(Rating::Medium),
        "high" => Ok(Rating::High),
        "critical" => Ok(Rating::Critical),
        _ => Err("the severities of advisories are low, medium, high and critical".to_owned()),
    }
}

fn signer(node: &Node) -> Parsed<Signer> {
    let table = node.table(schema::SIGNER_KEYS)?;
    let issuer = || {
        let why = "an identity means nothing without the issuer that vouches for it";
        table.require("issuer", why)?.text()
    };
    let certified = |signer: Result<TrustedSigner, InvalidTrust>, at: &Node| {
        signer.map(Named::Certified).map_err(|error| at.problem(error.to_string()))
    };
    let (named, span): (Named, &Range<usize>) = match (
        table.get("key"),
        table.get("identity"),
        table.get("identity_regexp"),
    ) {
        (Some(key), None, None) if table.get("issuer").is_none() => {
            (Named::KeyFile(key.text()?.to_owned()), &key.span)
        }
        (None, Some(name), None) => {
            let signer = TrustedSigner::identity(name.text()?, issuer()?);
            (certified(signer, name)?, &name.span)
        }
        (None, None, Some(pattern)) => {
            let signer = TrustedSigner::identity_pattern(pattern.text()?, issuer()?);
            (certified(signer, pattern)?, &pattern.span)
        }
        _ => {
            return Err(node.problem(
                    "a signer is a `key` alone, or one of `identity` and `identity_regexp` with an `issuer`",
                ));
        }
    };
    Ok(Signer { named, span: span.clone() })
}

fn exemption(node: &Node) -> Parsed<Exemption> {
    let table = node.table(schema::EXEMPTION_KEYS)?;
    let (about, place) = match (table.get("check"), table.get("vulnerability")) {
        (Some(id), None) => (About::Check(id.text()?.to_owned().into()), id),
        (None, Some(id)) => (About::Vulnerability(id.text()?.trim().to_owned()), id),
        _ => return Err(node.problem("an exemption names either a `check` or a `vulnerability`")),
    };
    let items = match (table.get("items"), &about) {
        (None, _) => None,
        (Some(items), About::Vulnerability(_)) => {
            return Err(items.problem("only the exemption of a check has `items`"));
        }
        (Some(items), About::Check(_)) => Some(texts(filled(
            items,
            "name the tools, or remove the key to excuse the whole check",
        )?)?),
    };
    let reason = table.require("reason", "say why this is acceptable")?;
    let expires = table.require("expires", "give the last day that it applies, as YYYY-MM-DD")?;
    Ok(Exemption {
        about,
        reason: reason
            .text()
            .map_err(|_| reason.problem("the reason must be some text"))?
            .to_owned(),
        expires: expires
            .text()
            .ok()
            .and_then(day)
            .ok_or_else(|| expires.problem("expected a date as YYYY-MM-DD, such as 2027-03-31"))?,
        ticket: table.remark("ticket")?,
        items,
        span: place.span.clone(),
    })
}

/// A date, or the day in UTC of a moment.
fn day(text: &str) -> Option<Date> {
    let text = text.trim();
    let of_moment =
        text.parse::<Timestamp>().map(|moment| TimeZone::UTC.to_datetime(moment).date());
    of_moment.or_else(|_| text.parse()).ok()
}
