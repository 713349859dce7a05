//! What is asked of a run, and whether a run meets it. Each rule is a gate.
//!
//! A [`Policy`] is read from a file, built in code, or both: a gate can be added, never removed.
//! [`Verification`](crate::verify::Verification) applies one to a bundle.
//!
//! ```no_run
//! use mcpvouch::{model::Target, policy::Policy};
//!
//! let policy = Policy::load("production.toml")?
//!     .about(&Target::http("https://mcp.example/mcp")?)
//!     .max_warn(0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bom;
pub(crate) mod decision;
pub(crate) mod evaluate;
pub(crate) mod exemption;
#[cfg(feature = "cli")]
pub(crate) mod expiry;
mod gate;
pub(crate) mod package;
mod packages;
mod purl;
mod read;
mod record;
pub(crate) mod rule;
pub(crate) mod schema;
mod secrets;
mod signer;
mod source;
mod spelling;
mod syntax;
mod system_package;
#[cfg(test)]
mod tests;
mod time;
pub(crate) mod vex;
pub(crate) mod withholding;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

pub use decision::{Decision, GateResult as Row, GateResult, Warning};
pub use evaluate::Unmet;
pub use gate::{Context, RefusedPackage, UnreadableBom};
pub use source::{InvalidPolicy, Line};
pub use vex::InvalidVex;

use crate::{
    attest::{Artifact, Statement, Trust, Verifier},
    base::{digest::Digest, escape, files, limits, words},
    checks::{registry, rubric},
    model::{CheckId, Target},
};
use exemption::Exemption;
use rule::{Gate, Rule};
use source::Source;
use syntax::{Parsed, Problem};

/// What is asked of a run. The default asks nothing.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    name: Option<String>,
    description: Option<String>,
    rules: Vec<Rule>,
    signers: Vec<signer::ListedSigner>,
    /// How many of them must have signed, and where the file says so.
    min_signers: Option<(usize, std::ops::Range<usize>)>,
    /// The loaded `signers`. A key's error is deferred, since only verifying a signature needs it.
    trust: Option<Result<Trust, InvalidPolicy>>,
    /// Where the signers' keys were read from.
    pub(crate) key_files: Vec<PathBuf>,
    exemptions: Vec<Exemption>,
    allows_partial: bool,
    /// The other tools whose bills of materials the rules accept.
    bom_tools: Vec<String>,
    /// The first rule that can never match.
    misspelling: Option<Problem>,
    source: Option<Source>,
}

impl Policy {
    /// Reads a TOML or JSON policy file, and the keys that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InvalidPolicy> {
        let bytes = files::read(path.as_ref(), limits::SETTINGS_BYTES)
            .map_err(|error| InvalidPolicy(error.to_string()))?;
        Self::parse(&bytes, path)
    }

    /// Reads a policy that is already in memory. `path` names it in messages, and the keys of its
    /// signers are read from beside that.
    pub fn parse(bytes: &[u8], path: impl AsRef<Path>) -> Result<Self, InvalidPolicy> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let refuse = |why: &dyn std::fmt::Display| InvalidPolicy(format!("{name}: {why}"));
        if bytes.len() > limits::SETTINGS_BYTES {
            let limit = words::size(limits::SETTINGS_BYTES);
            return Err(refuse(&format!("it is larger than the limit of {limit}")));
        }
        let text = files::text(bytes).map_err(|error| refuse(&error))?;
        if text.trim().is_empty() {
            return Err(refuse(&"it is empty; `mcpvouch policy init` writes a policy"));
        }
        let root = syntax::parse(&text);
        let source =
            Source::new(&name, Digest::of(bytes), &text, secrets::find(&text, root.as_ref().ok()));
        let mut policy = root
            .and_then(|root| read::policy(&root))
            .and_then(|policy| policy.refuse_contradictions().map(|()| policy))
            .map_err(|problem| source.refuse(problem))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let signers: Parsed<Vec<_>> = policy.signers.iter().map(|one| one.load(folder)).collect();
        policy.trust = match signers {
            Ok(signers) => {
                let trust = Trust::any_of(signers).ok().map(|it| policy.require_min_signers(it));
                trust.transpose().map_err(|problem| source.refuse(problem))?.map(Ok)
            }
            Err(problem) => Some(Err(source.refuse(problem))),
        };
        policy.key_files = policy.signers.iter().filter_map(|one| one.key_file(folder)).collect();
        policy.source = Some(source);
        Ok(policy)
    }

    fn require_min_signers(&self, trust: Trust) -> Parsed<Trust> {
        let Some((needed, span)) = self.min_signers.clone() else { return Ok(trust) };
        trust.requiring(needed).map_err(|error| Problem { span, message: error.to_string() })
    }

    /// Also requires that the run is about this server.
    #[must_use]
    pub fn about(self, target: &Target) -> Self {
        self.and(Gate::Target(target.into()))
    }

    /// Also requires that the run is about this package, and this version if it names one.
    #[must_use]
    pub fn about_package(self, spec: crate::package::PackageSpec) -> Self {
        self.and(Gate::Package(package::PackageGate::Is(spec)))
    }

    /// Also requires that this file or image is a subject, by its digest.
    #[must_use]
    pub fn about_artifact(self, Artifact { name, digest }: Artifact) -> Self {
        self.and(Gate::Artifact { name, digest })
    }

    /// The run itself must have started an image or a package, and each required artifact must be that.
    #[must_use]
    pub fn require_observed(self) -> Self {
        self.and(Gate::RequireObserved)
    }

    /// Also requires that this check passed. Skipped is no pass.
    #[must_use]
    pub fn must_pass(self, check: impl Into<CheckId>) -> Self {
        self.and(Gate::MustPass(check.into()))
    }

    /// Also requires that at most this many checks failed.
    #[must_use]
    pub fn max_fail(self, most: usize) -> Self {
        self.and(Gate::MaxFail(most))
    }

    /// Also requires that at most this many checks warned.
    #[must_use]
    pub fn max_warn(self, most: usize) -> Self {
        self.and(Gate::MaxWarn(most))
    }

    /// Also requires a score of at least this, from 0 to 100.
    #[must_use]
    pub fn min_score(self, least: f64) -> Self {
        self.and(Gate::MinScore(least))
    }

    /// Also requires that the run is this recent.
    #[must_use]
    pub fn max_age(self, limit: Duration) -> Self {
        self.and(Gate::MaxAge(limit.into()))
    }

    /// Also requires a [trusted time](crate::attest::Believed::trusted_time) that is at most this
    /// long after the start of the run, and not before it.
    #[must_use]
    pub fn max_signing_delay(self, limit: Duration) -> Self {
        self.and(Gate::MaxSigningDelay(limit.into()))
    }

    /// The tightest `max_signing_delay`.
    #[cfg(feature = "cli")]
    pub(crate) fn signing_deadline(&self) -> Option<Duration> {
        let limits = self.rules.iter().filter_map(|rule| match &rule.gate {
            Gate::MaxSigningDelay(age) => Some(age.limit),
            _ => None,
        });
        limits.min()
    }

    /// With `true`, accepts a run whose plan left phases out. `false` changes nothing.
    #[must_use]
    pub fn allowing_partial(mut self, allows: bool) -> Self {
        self.allows_partial |= allows;
        self
    }

    /// The signers of whom one, or `min_signers`, must have signed, where it names any.
    pub fn trust(&self) -> Result<Option<Trust>, InvalidPolicy> {
        self.trust.clone().transpose()
    }

    /// The verifier, also requiring what this policy does of a signature.
    pub(crate) fn tighten(&self, mut verifier: Verifier) -> Result<Verifier, InvalidPolicy> {
        verifier.requires_signature |= self.has(|gate| *gate == Gate::RequireSignature);
        verifier.roots.requires_log |= !self.signers.is_empty();
        Ok(self.trust()?.into_iter().fold(verifier, Verifier::trusting))
    }

    pub(crate) fn and(mut self, gate: Gate) -> Self {
        self.rules.push(Rule { gate, span: None });
        self
    }

    fn has(&self, is_wanted: impl Fn(&Gate) -> bool) -> bool {
        self.rules.iter().any(|rule| is_wanted(&rule.gate))
    }

    /// Refuses a name that neither this version nor the statement knows, and a contradiction.
    pub(crate) fn validate(&self, statement: Option<&Statement>) -> Result<(), InvalidPolicy> {
        let Some(source) = &self.source else { return Ok(()) };
        self.names_are_known(statement)
            .and_then(|()| self.refuse_contradictions())
            .map_err(|problem| source.refuse(problem))
    }

    fn refuse_misspelling(&self) -> Result<(), InvalidPolicy> {
        let found = self.source.as_ref().zip(self.misspelling.clone());
        found.map_or(Ok(()), |(source, problem)| Err(source.refuse(problem)))
    }

    fn refuse_contradictions(&self) -> Parsed<()> {
        let required: std::collections::HashSet<&CheckId> =
            self.rules.iter().filter_map(|rule| rule.gate.required_check()).collect();
        for exemption in &self.exemptions {
            if let Some(id) = exemption.check().filter(|id| required.contains(id)) {
                return Err(Problem {
                    span: exemption.span.clone(),
                    message: format!("{id} is both required and exempted; keep one of the two"),
                });
            }
        }
        Ok(())
    }

    fn names_are_known(&self, statement: Option<&Statement>) -> Parsed<()> {
        let attested = statement.into_iter().flat_map(Statement::verdicts);
        let checks = registry::all().iter().map(|check| check.id);
        let checks = Names::new("check", checks.chain(attested.map(|one| one.id.as_str())));
        let scored = statement.and_then(Statement::score).into_iter();
        let scored = scored.flat_map(|score| score.by_category.keys().map(String::as_str));
        let categories = rubric::CURRENT.categories.iter().map(|category| category.name);
        let categories = Names::new("category", categories.chain(scored));
        for Rule { gate, span } in &self.rules {
            match (gate, span) {
                (Gate::MustPass(id) | Gate::MustNotFail(id), Some(span)) => {
                    checks.require(id.as_str(), span)?;
                }
                (Gate::MinCategoryScore(Some(name), _), Some(span)) => {
                    categories.require(name, span)?
                }
                _ => {}
            }
        }
        self.exemptions.iter().try_for_each(|exemption| {
            exemption.check().map_or(Ok(()), |id| checks.require(id.as_str(), &exemption.span))
        })
    }
}

struct Names<'n> {
    of: &'static str,
    known: std::collections::BTreeSet<&'n str>,
}

impl<'n> Names<'n> {
    fn new(of: &'static str, known: impl Iterator<Item = &'n str>) -> Self {
        Self { of, known: known.collect() }
    }

    fn require(&self, name: &str, span: &std::ops::Range<usize>) -> Parsed<()> {
        if self.known.contains(name) {
            return Ok(());
        }
        let hint = syntax::hint(name, self.known.iter().copied()).unwrap_or_else(|| {
            format!("there are {}", rule::listed(&self.known.iter().collect::<Vec<_>>()))
        });
        let message = format!("unknown {} {}; {hint}", self.of, escape::quote(name));
        Err(Problem { span: span.clone(), message })
    }
}
