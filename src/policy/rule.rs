//! The gates, whether a policy file states them or code does.

use std::{fmt, ops::Range, str::FromStr, time::Duration};

use super::package::PackageGate;
use crate::{
    base::{digest::Digest, escape, words},
    model::{CheckId, Phase, Severity, Target, TargetId, Transport},
    sbom::saved::AdvisorySeverity,
};

/// One thing that is asked of a run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Gate {
    RequireSignature,
    Target(TargetId),
    Artifact {
        name: String,
        digest: Digest,
    },
    /// Each [`Self::Artifact`] is one that the run started, and the run started one.
    RequireObserved,
    MustPass(CheckId),
    MustNotFail(CheckId),
    MaxFail(usize),
    MaxWarn(usize),
    MinScore(f64),
    /// A percentage of the listed tools.
    MinToolCoverage(u8),
    /// With no name, it is asked of every assessed category.
    MinCategoryScore(Option<String>, f64),
    ForbidSeverity(Severity),
    RequirePhases(Vec<Phase>),
    MaxAge(Age),
    /// From the start of the run to the earliest trusted time of a signature.
    MaxSigningDelay(Age),
    DenyTools(Vec<String>),
    /// A guard takes these tools away.
    WithholdTools(Vec<String>),
    /// A guard takes all other tools away.
    OnlyTools(Vec<String>),
    AllowDestructive(bool),
    AllowMutating(bool),
    /// The BOM that was given is the attested one.
    AttestedBom,
    Bom(BomGate),
    Package(PackageGate),
}

/// One thing that is asked of the attested BOM.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum BomGate {
    Required,
    MaxUnverifiable(usize),
    DenyPackages(Vec<String>),
    ForbidVulnerabilities(AdvisorySeverity),
}

/// A gate, and where a policy file states it.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub(super) gate: Gate,
    pub(super) span: Option<Range<usize>>,
}

impl Gate {
    pub(super) fn artifact(&self) -> Option<Digest> {
        if let Self::Artifact { digest, .. } = self { Some(*digest) } else { None }
    }

    /// Its policy key, which also names it in output.
    pub(super) fn key(&self) -> &'static str {
        match self {
            Self::RequireSignature => "require_signature",
            Self::Target(_) => "target",
            Self::Artifact { .. } => "artifact",
            Self::RequireObserved => "require_observed",
            Self::MustPass(_) => "must_pass",
            Self::MustNotFail(_) => "must_not_fail",
            Self::MaxFail(_) => "max_fail",
            Self::MaxWarn(_) => "max_warn",
            Self::MinScore(_) => "min_score",
            Self::MinToolCoverage(_) => "min_tool_coverage",
            Self::MinCategoryScore(..) => "min_category_score",
            Self::ForbidSeverity(_) => "forbid_severity",
            Self::RequirePhases(_) => "require_phases",
            Self::MaxAge(_) => "max_age",
            Self::MaxSigningDelay(_) => "max_signing_delay",
            Self::DenyTools(_) => "catalog.deny_tools",
            Self::WithholdTools(_) => "guard.withhold_tools",
            Self::OnlyTools(_) => "guard.only_tools",
            Self::AllowDestructive(_) => "catalog.allow_destructive",
            Self::AllowMutating(_) => "catalog.allow_mutating",
            Self::Package(gate) => gate.key(),
            Self::AttestedBom => "sbom",
            Self::Bom(BomGate::Required) => "sbom.required",
            Self::Bom(BomGate::MaxUnverifiable(_)) => "sbom.max_unverifiable",
            Self::Bom(BomGate::DenyPackages(_)) => "sbom.deny_packages",
            Self::Bom(BomGate::ForbidVulnerabilities(_)) => "sbom.forbid_vulnerability_severity",
        }
    }

    pub(super) fn asked(&self) -> String {
        match self {
            Self::RequireSignature => "signed by a trusted signer".to_owned(),
            Self::Target(pin) => pin.to_string(),
            Self::Artifact { name, digest } => format!("{name}@sha256:{digest} is a subject"),
            Self::RequireObserved => "artifacts that the run itself started".to_owned(),
            Self::MustPass(id) => format!("{id} passed"),
            Self::MustNotFail(id) => format!("{id} ran and did not fail"),
            Self::MaxFail(most) => format!("at most {most} failed"),
            Self::MaxWarn(most) => format!("at most {most} warned"),
            Self::MinScore(least) => format!("a score of at least {least}"),
            Self::MinToolCoverage(least) => format!("at least {least}% of the tools seen to work"),
            Self::MinCategoryScore(name, least) => {
                format!("at least {least} in {}", name.as_deref().unwrap_or("every category"))
            }
            Self::ForbidSeverity(least) => format!("no failure that is {least} or worse"),
            Self::RequirePhases(phases) => format!("{} ran", listed(phases)),
            Self::MaxAge(age) => format!("at most {} old", age.text),
            Self::MaxSigningDelay(age) => format!("a trusted time within {} of the run", age.text),
            Self::DenyTools(names) => format!("no tool named {}", listed(names)),
            Self::WithholdTools(names) => format!("no use of {}", listed(names)),
            Self::OnlyTools(names) => format!("the use of {} alone", listed(names)),
            Self::AllowDestructive(true) | Self::AllowMutating(true) => {
                "an attested catalog".to_owned()
            }
            Self::AllowMutating(false) => "only read-only tools".to_owned(),
            Self::AllowDestructive(false) => "no destructive or unannotated tool".to_owned(),
            Self::Package(gate) => gate.asked(),
            Self::AttestedBom => "the BOM is the attested one".to_owned(),
            Self::Bom(BomGate::Required) => "a complete, attested BOM".to_owned(),
            Self::Bom(BomGate::MaxUnverifiable(most)) => format!("at most {most} unverifiable"),
            Self::Bom(BomGate::DenyPackages(names)) => format!("none of {}", listed(names)),
            Self::Bom(BomGate::ForbidVulnerabilities(least)) => {
                format!("no advisory that is {least} or worse, or unrated")
            }
        }
    }

    /// All of a list, of which [`Self::asked`] names only the first few.
    pub(super) fn entries(&self) -> Vec<String> {
        match self {
            Self::DenyTools(names)
            | Self::WithholdTools(names)
            | Self::OnlyTools(names)
            | Self::Bom(BomGate::DenyPackages(names)) => names.clone(),
            _ => Vec::new(),
        }
    }

    pub(super) fn is_about_the_signature(&self) -> bool {
        matches!(self, Self::RequireSignature | Self::MaxSigningDelay(_))
    }

    pub(super) fn required_check(&self) -> Option<&CheckId> {
        match self {
            Self::MustPass(id) | Self::MustNotFail(id) => Some(id),
            _ => None,
        }
    }

    pub(super) fn is_about_verdicts(&self) -> bool {
        self.required_check().is_some()
            || matches!(
                self,
                Self::MaxFail(_)
                    | Self::MaxWarn(_)
                    | Self::MinScore(_)
                    | Self::MinCategoryScore(..)
                    | Self::ForbidSeverity(_)
            )
    }
}

/// A short list for one line of output: `a, b, c and 9 more`.
pub(crate) fn listed<T: fmt::Display>(all: &[T]) -> String {
    words::first_of(all.iter().map(|one| escape::clip(&one.to_string(), 120).into_owned()), 10)
}

/// The target that a user wrote.
pub(crate) fn endpoint(transport: Transport, text: &str) -> Result<TargetId, String> {
    if transport == Transport::Http {
        let advice = "for a command, set the transport to stdio";
        return match Target::http(text) {
            Ok(_) => Ok(TargetId::new(transport, text.trim())),
            Err(_) => Err(format!("the endpoint is not an http or https URL; {advice}")),
        };
    }
    // Taken apart into words, so that a secret among them is masked as it was recorded. With no
    // quotes, a backslash is part of a Windows path.
    let words = match text.contains(['\'', '"']) {
        true => shlex::split(text).ok_or("a quote in the command is not closed")?,
        false => text.split_whitespace().map(str::to_owned).collect(),
    };
    Ok(TargetId::from(&Target::stdio(words)))
}

pub(crate) fn transport(name: &str) -> Result<Transport, String> {
    match name.trim().to_lowercase().as_str() {
        "http" => Ok(Transport::Http),
        "stdio" => Ok(Transport::Stdio),
        _ => Err("the transports are http and stdio".to_owned()),
    }
}

/// A length of time, with the user's spelling of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Age {
    pub(super) limit: Duration,
    pub(super) text: String,
}

impl From<Duration> for Age {
    fn from(limit: Duration) -> Self {
        Self { limit, text: humantime::format_duration(limit).to_string() }
    }
}

impl FromStr for Age {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // To the parser `30M` is thirty months, which someone who meant minutes would never notice.
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(limit) if !text.contains('M') => Ok(Self { limit, text: text.to_owned() }),
            _ => Err("expected a length of time such as 7d, 12h or 30min".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_command_is_the_target_that_a_run_records_and_shows_no_secret() {
        let recorded = TargetId::from(&Target::stdio(["srv", "it's a b", "--token", "s3cret"]));
        for typed in [r#"srv "it's a b" --token s3cret"#, r"srv 'it'\''s a b' --token 'REDACTED'"] {
            assert_eq!(endpoint(Transport::Stdio, typed), Ok(recorded.clone()));
        }
        assert!(!recorded.to_string().contains("s3cret"));
        assert!(endpoint(Transport::Stdio, "srv 'a").is_err());
    }
}
