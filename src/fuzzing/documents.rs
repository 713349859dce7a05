//! Files that users hand to a command.

use super::{assert_escaped, split};
use crate::{
    attest::{Believed, Statement, Trust, TrustedSigner, Verifier},
    checks::judge,
    drift::{self, Snapshot},
    model::{Evidence, Report},
    policy::{Context, Policy},
    render,
};

/// A policy, in JSON under `j` and else in TOML, then a statement and a BOM to hold to it.
pub fn policy(input: &[u8]) -> bool {
    let (mode, [policy, statement, bom]) = split(input);
    let name = if mode == b'j' { "policy.json" } else { "policy.toml" };
    let policy =
        Policy::parse(policy, name).inspect_err(|error| assert_escaped(&error.to_string()));
    let Ok(policy) = policy else { return false };
    if let Ok(believed) = Verifier::dangerous_ignore_signature().believe(statement) {
        let context = || Context::at(believed.ran_at());
        let context = context().with_sbom(bom).unwrap_or_else(|_| context());
        _ = (policy.describe(), policy.lint(believed.ran_at()));
        if let Ok(decision) = policy.gate(&believed, &context) {
            assert_escaped(&render::decision::text(&decision));
        }
    }
    true
}

/// A statement or a bundle, then a signer (a public key, or `IDENTITY ISSUER`), then the file of a
/// detached signature. `d`: two things that `diff` compares.
pub fn statement(input: &[u8]) -> bool {
    let (mode, [first, second, detached]) = split(input);
    if mode == b'd' {
        let (Ok(old), Ok(new)) = (Snapshot::parse(first), Snapshot::parse(second)) else {
            return false;
        };
        let options = drift::Options { strict: true, allow_target_change: true };
        let drift = drift::compare(&old, &new, options);
        return drift
            .inspect(|drift| assert_escaped(&render::review::Outline::from(drift).text(80)))
            .is_ok();
    }
    let signer = TrustedSigner::key("key.pub", second).ok().or_else(|| {
        let (identity, issuer) = str::from_utf8(second).ok()?.split_once(' ')?;
        TrustedSigner::identity(identity, issuer).ok()
    });
    let is_trusting = signer.is_some();
    let verifier = match signer {
        Some(signer) => Verifier::requiring_signature().trusting(Trust::from(signer)),
        None => Verifier::dangerous_ignore_signature(),
    };
    let believed = match detached {
        [] => verifier.believe(first),
        file => verifier.believe_detached(file, first),
    };
    let Ok(believed) = believed.inspect_err(|error| assert_escaped(&error.to_string())) else {
        return false;
    };
    assert_eq!(believed.signer().is_verified(), is_trusting);
    assert_escaped(&render::text::statement(&believed, render::text::WIDEST));
    let policy = Policy::parse(include_bytes!("../../policies/development.toml"), "policy.toml");
    let context = Context::at(believed.ran_at());
    if let Ok(decision) = policy.expect("a policy of ours").gate(&believed, &context) {
        assert_escaped(&render::decision::text(&decision));
    }
    true
}

/// `e`: evidence, which is judged. Else a report, which is attested and shown in every format.
pub fn run(input: &[u8]) -> bool {
    let (mode, [document, ..]) = split(input);
    if mode == b'e' {
        return Evidence::parse(document).map(|evidence| judge(&evidence)).is_ok();
    }
    let Ok(report) = Report::parse(document) else { return false };
    _ = Statement::from_report(&report).map(|statement| statement.to_json());
    _ = Believed::from_report(&report);
    let options = render::text::Options { verbose: mode % 2 == 0, width: 80 };
    assert_escaped(&render::text::report(&report, options));
    assert!(!render::html::report(&report).contains("<blink"), "markup reached the page");
    render::markdown::report(&report);
    render::junit::report(&report);
    render::sarif::report(&report, None);
    render::ocsf::report(&report);
    render::otlp::traces(&report);
    render::har::report(&report);
    render::badge::report(&report, "mcp");
    true
}
