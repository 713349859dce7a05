//! From a parsed file to rules that are known to make sense.

use std::ops::Range;

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{
    Policy,
    bom::BOM_TOOLS,
    exemption::{Excused, Exemption},
    package::{PackageGate, repository},
    packages,
    rule::{self, BomGate, Gate, Rule},
    schema,
    signer::{ListedSigner, SignerSource},
    spelling,
    syntax::{Member, Node, Parsed, Problem, Value},
};
use crate::{
    attest::{InvalidTrust, TrustedSigner},
    base::words,
    model::{CheckId, Severity, Transport},
    sbom::saved::AdvisorySeverity,
    sign::uri::KeyUri,
};

type KeyReader = fn(&Node, &mut Policy) -> Parsed<()>;

/// Each top-level key with its reader, so that no key can be accepted and then ignored.
pub(super) const TOP_KEYS: [(&str, KeyReader); 25] = [
    ("$schema", |_, _| Ok(())),
    ("version", |node, _| version(node)),
    ("name", |node, policy| node.optional_text().map(|text| policy.name = text)),
    ("description", |node, policy| node.optional_text().map(|text| policy.description = text)),
    ("target", target),
    ("require_signature", |node, policy| policy.add_if(node, Gate::RequireSignature)),
    ("require_observed", |node, policy| policy.add_if(node, Gate::RequireObserved)),
    ("must_pass", |node, policy| each_check(node, policy, Gate::MustPass)),
    ("must_not_fail", |node, policy| each_check(node, policy, Gate::MustNotFail)),
    ("max_fail", |node, policy| policy.add(node, Gate::MaxFail(node.count()?))),
    ("max_warn", |node, policy| policy.add(node, Gate::MaxWarn(node.count()?))),
    ("min_score", |node, policy| policy.add(node, Gate::MinScore(node.score()?))),
    ("min_category_score", category_scores),
    ("min_tool_coverage", |node, policy| policy.add(node, Gate::MinToolCoverage(percent(node)?))),
    ("forbid_severity", |node, policy| {
        policy.add(node, Gate::ForbidSeverity(node.text_as(severity)?))
    }),
    ("require_phases", require_phases),
    ("max_age", |node, policy| policy.add(node, Gate::MaxAge(node.text_as(str::parse)?))),
    ("max_signing_delay", |node, policy| {
        policy.add(node, Gate::MaxSigningDelay(node.text_as(str::parse)?))
    }),
    ("catalog", catalog),
    ("guard", guard),
    ("package", package),
    ("sbom", sbom),
    ("signers", signers),
    ("min_signers", min_signers),
    ("exemptions", exemptions),
];

pub(super) fn policy(root: &Node) -> Parsed<Policy> {
    // A later version has keys that are unknown here, so its version is reported before they are.
    if let Value::Table(members) = &root.value
        && let Some(Member { node, .. }) = members.iter().find(|member| member.key == "version")
    {
        version(node)?;
    }
    let top = root.table(&TOP_KEYS.map(|(key, _)| key))?;
    top.require("version", "start the policy with version = 1")?;
    let mut policy = Policy::default();
    for Member { key, node, .. } in top.members {
        let mut readers = TOP_KEYS.iter().filter(|(known, _)| known == key);
        readers.try_for_each(|(_, read)| read(node, &mut policy))?;
    }
    match policy.min_signers.clone().filter(|(needed, _)| *needed > policy.signers.len()) {
        Some((needed, span)) => Err(Problem {
            span,
            message: format!(
                "{needed} can never be reached by {}; each signer needs a [[signers]] entry of its own, so repeat a pattern that stands for several",
                words::count(policy.signers.len(), "listed signer")
            ),
        }),
        None => Ok(policy),
    }
}

impl Policy {
    fn add(&mut self, node: &Node, gate: Gate) -> Parsed<()> {
        self.rules.push(Rule { gate, span: Some(node.span.clone()) });
        Ok(())
    }

    fn add_if(&mut self, node: &Node, gate: Gate) -> Parsed<()> {
        if node.flag()? { self.add(node, gate) } else { Ok(()) }
    }

    /// Notes text that can never match. It is no reason not to load the policy.
    fn spell(&mut self, node: &Node, fault: impl Fn(&str) -> Option<String>) {
        let found = node.text().ok().and_then(fault).map(|fault| node.problem(fault));
        self.misspelling = self.misspelling.take().or(found);
    }

    fn spell_each(&mut self, list: &[Node], fault: fn(&str) -> Option<String>) {
        list.iter().for_each(|node| self.spell(node, |text| fault(text.trim())));
    }
}

fn each_check(node: &Node, policy: &mut Policy, gate: fn(CheckId) -> Gate) -> Parsed<()> {
    node.list()?.iter().try_for_each(|id| policy.add(id, gate(id.text()?.to_owned().into())))
}

fn require_phases(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let phases = non_empty_list(node, "name the phases that must have run, or remove the key")?;
    let phases = phases.iter().map(|phase| phase.text_as(str::parse));
    policy.add(node, Gate::RequirePhases(phases.collect::<Parsed<_>>()?))
}

fn signers(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let listed =
        non_empty_list(node, "nobody could have signed; name a signer, or remove the key")?;
    listed.iter().try_for_each(|node| signer(node, policy).map(|one| policy.signers.push(one)))
}

fn min_signers(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let needed = node.count().ok().filter(|needed| *needed > 0);
    let needed = needed.ok_or_else(|| node.problem("expected a whole number, 1 or more"))?;
    policy.min_signers = Some((needed, node.span.clone()));
    Ok(())
}

fn exemptions(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let mut listed = node.list()?.iter();
    listed.try_for_each(|node| exemption(node, policy).map(|one| policy.exemptions.push(one)))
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

/// Whole, so that `0.8`, meant as a fraction, is no gate that nearly every run meets.
fn percent(node: &Node) -> Parsed<u8> {
    let whole = node.count().ok().and_then(|count| u8::try_from(count).ok());
    whole
        .filter(|percent| *percent <= 100)
        .ok_or_else(|| node.problem("expected a whole percentage from 0 to 100, such as 80"))
}

fn non_empty_list<'n>(node: &'n Node, why: &str) -> Parsed<&'n [Node]> {
    match node.list()? {
        [] => Err(node.problem(format!("this list is empty; {why}"))),
        items => Ok(items),
    }
}

fn texts(items: &[Node]) -> Parsed<Vec<String>> {
    items.iter().map(|item| Ok(item.text()?.trim().to_owned())).collect()
}

fn target(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let table = node.table(schema::TARGET_KEYS)?;
    let transport = table.get("transport").map(|node| node.text_as(rule::transport)).transpose()?;
    let endpoint = table.require("endpoint", "give the server's URL or command")?;
    let pin =
        endpoint.text_as(|text| rule::endpoint(transport.unwrap_or(Transport::Http), text))?;
    policy.spell(endpoint, |_| spelling::target(&pin));
    policy.add(endpoint, Gate::Target(pin))
}

fn category_scores(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let Value::Table(members) = &node.value else {
        return policy.add(node, Gate::MinCategoryScore(None, node.score()?));
    };
    members.iter().try_for_each(|Member { key, node, .. }| {
        policy.add(node, Gate::MinCategoryScore(Some(key.clone()), node.score()?))
    })
}

fn catalog(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let table = node.table(schema::CATALOG_KEYS)?;
    if let Some(node) = table.get("deny_tools") {
        policy.spell_each(node.list()?, spelling::tool);
        policy.add(node, Gate::DenyTools(texts(node.list()?)?))?;
    }
    if let Some(node) = table.get("allow_destructive") {
        policy.add(node, Gate::AllowDestructive(node.flag()?))?;
    }
    if let Some(node) = table.get("allow_mutating") {
        policy.add(node, Gate::AllowMutating(node.flag()?))?;
    }
    Ok(())
}

fn guard(node: &Node, policy: &mut Policy) -> Parsed<()> {
    for Member { key, node, .. } in node.table(schema::GUARD_KEYS)?.members {
        let gate = if key == "only_tools" { Gate::OnlyTools } else { Gate::WithholdTools };
        policy.spell_each(node.list()?, spelling::tool);
        policy.add(node, gate(texts(node.list()?)?))?;
    }
    Ok(())
}

fn package(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let table = node.table(schema::PACKAGE_KEYS)?;
    let word = |node: &Node| Ok(node.text()?.trim().to_owned());
    for Member { key, node, .. } in table.members {
        let gate = match key.as_str() {
            "name" => PackageGate::Is(
                node.text_as(|text| text.parse().map_err(|error| format!("{error}")))?,
            ),
            "bin" => PackageGate::Bin(word(node)?),
            "repository" => PackageGate::Repository(node.text_as(repository)?),
            "workflow" => PackageGate::Workflow(word(node)?),
            "min_release_age" => PackageGate::MinReleaseAge(node.text_as(str::parse)?),
            "require_provenance" if node.flag()? => PackageGate::RequireProvenance,
            "allow_install_scripts" if !node.flag()? => PackageGate::ForbidInstallScripts,
            _ => continue,
        };
        policy.add(node, Gate::Package(gate))?;
    }
    // Any repository can have a workflow of any name.
    match table.get("workflow").filter(|_| table.get("repository").is_none()) {
        Some(workflow) => {
            Err(workflow.problem("a workflow says nothing by itself; name its repository too"))
        }
        None => Ok(()),
    }
}

fn sbom(node: &Node, policy: &mut Policy) -> Parsed<()> {
    let table = node.table(schema::SBOM_KEYS)?;
    if let Some(node) = table.get("required") {
        policy.add_if(node, Gate::Bom(BomGate::Required))?;
    }
    if let Some(node) = table.get("max_unverifiable") {
        policy.add(node, Gate::Bom(BomGate::MaxUnverifiable(node.count()?)))?;
    }
    if let Some(node) = table.get("deny_packages") {
        policy.spell_each(node.list()?, spelling::package);
        let patterns = node.list()?.iter().map(|item| item.text_as(packages::refuse_range));
        policy.add(node, Gate::Bom(BomGate::DenyPackages(patterns.collect::<Parsed<_>>()?)))?;
    }
    if let Some(node) = table.get("forbid_vulnerability_severity") {
        policy.add(node, Gate::Bom(BomGate::ForbidVulnerabilities(node.text_as(rating)?)))?;
    }
    if let Some(node) = table.get("accept_from") {
        let tools = node.list()?.iter().map(|tool| tool.text_as(bom_tool));
        policy.bom_tools = tools.collect::<Parsed<_>>()?;
    }
    Ok(())
}

fn bom_tool(name: &str) -> Result<String, String> {
    let name = Some(name.trim().to_lowercase()).filter(|it| BOM_TOOLS.contains(&it.as_str()));
    name.ok_or_else(|| format!("the tools whose files are read are {}", BOM_TOOLS.join(" and ")))
}

fn severity(name: &str) -> Result<Severity, String> {
    match name.trim().to_lowercase().as_str() {
        "minor" => Ok(Severity::Minor),
        "major" => Ok(Severity::Major),
        "critical" => Ok(Severity::Critical),
        _ => Err("the severities of checks are minor, major and critical".to_owned()),
    }
}

fn rating(name: &str) -> Result<AdvisorySeverity, String> {
    match name.trim().to_lowercase().as_str() {
        "low" => Ok(AdvisorySeverity::Low),
        "medium" | "moderate" => Ok(AdvisorySeverity::Medium),
        "high" => Ok(AdvisorySeverity::High),
        "critical" => Ok(AdvisorySeverity::Critical),
        _ => Err("the severities of advisories are low, medium, high and critical".to_owned()),
    }
}

fn signer(node: &Node, policy: &mut Policy) -> Parsed<ListedSigner> {
    let table = node.table(schema::SIGNER_KEYS)?;
    table.get("identity").into_iter().for_each(|node| policy.spell(node, spelling::identity));
    table.get("issuer").into_iter().for_each(|node| policy.spell(node, spelling::issuer));
    let issuer = || {
        let why = "an identity means nothing without the issuer that vouches for it";
        table.require("issuer", why)?.text()
    };
    let certified = |signer: Result<TrustedSigner, InvalidTrust>, at: &Node| {
        signer.map(SignerSource::Certified).map_err(|error| at.problem(error.to_string()))
    };
    let (source, span): (SignerSource, &Range<usize>) = match (
        table.get("key"),
        table.get("identity"),
        table.get("identity_regexp"),
    ) {
        (Some(key), None, None) if table.get("issuer").is_none() => {
            if let Some(uri) = KeyUri::parse(key.text()?) {
                return Err(key.problem(format!(
                    "a signer's key is a public key's file; write one with `mcpvouch keygen --from {uri} --out NAME`, and give key = \"NAME.pub\""
                )));
            }
            (SignerSource::KeyFile(key.text()?.to_owned()), &key.span)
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
    Ok(ListedSigner { source, span: span.clone() })
}

fn exemption(node: &Node, policy: &mut Policy) -> Parsed<Exemption> {
    let table = node.table(schema::EXEMPTION_KEYS)?;
    let (about, place) = match (table.get("check"), table.get("vulnerability")) {
        (Some(id), None) => (Excused::Check(id.text()?.to_owned().into()), id),
        (None, Some(id)) => {
            policy.spell(id, |id| spelling::advisory(id.trim()));
            (Excused::Vulnerability(id.text()?.trim().to_owned()), id)
        }
        _ => return Err(node.problem("an exemption names either a `check` or a `vulnerability`")),
    };
    let items = match (table.get("items"), &about) {
        (None, _) => None,
        (Some(items), Excused::Vulnerability(_)) => {
            return Err(items.problem("only the exemption of a check has `items`"));
        }
        (Some(items), Excused::Check(_)) => {
            let why = "name the tools, or remove the key to excuse the whole check";
            let items = non_empty_list(items, why)?;
            policy.spell_each(items, spelling::item);
            Some(texts(items)?)
        }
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
        ticket: table.get("ticket").map_or(Ok(None), Node::optional_text)?,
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
