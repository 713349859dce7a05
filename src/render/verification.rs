//! What `verify` prints: the believed statement, and the decision about it.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    attested,
    decision::{self, fact},
};
use crate::{attest::Believed, policy::Decision};

/// Styled. `evidence` is the file that was audited.
pub(crate) fn text(believed: &Believed, decided: &Decision, evidence: Option<&Path>) -> String {
    let as_of = decided.as_of.map(|time| ("As of", format!("{time:.0}, and not now")));
    let signers = [believed.signer()].into_iter().chain(believed.signers().iter().skip(1));
    let signers = signers.map(|signer| ("Signature", signer.to_string()));
    let signed = believed.trusted_time().map(|it| ("Signed", it.beside_run(believed.ran_at())));
    let facts = as_of.into_iter().chain(attested::code(believed)).chain(signers);
    let facts = facts.chain([attested::run(believed)]).chain(signed);
    let facts = facts.chain([attested::result(believed)]);
    let mut out: String = facts.map(|(label, value)| fact(label, &value)).collect();
    if let Some(path) = evidence {
        let but = match decided.not_derived.len() {
            0 => String::new(),
            n => format!(", but for {n} that cannot be derived again"),
        };
        out += &fact("Evidence", &format!("{} gives the attested verdicts{but}", path.display()));
    }
    out += &decision::text(decided);
    out.extend(decided.verified_image().map(|image| fact("Deploy", &image)));
    out
}

/// The JSON result. It is printed after an error too, so that a pipeline always gets a document.
pub(crate) fn json(believed: Option<&Believed>, decided: Result<&Decision, String>) -> Value {
    let mut document = json!({
        "schema_version": 1,
        "believed": believed.is_some(),
        "signature_verified": believed.is_some_and(|believed| believed.signer().is_verified()),
        "signer": believed.map(Believed::signer),
        "signers": believed.map(Believed::signers).unwrap_or_default(),
        "passed": false,
        "target": believed.map(|believed| believed.target_id()),
        "package": believed.and_then(|believed| Some(believed.package()?.lock.spec().to_string())),
        "image": decided.as_ref().ok().and_then(|decision| decision.verified_image()),
        "artifacts": believed.map(|believed| believed.artifacts()).unwrap_or_default(),
        "ran_at": believed.map(|believed| believed.ran_at()),
        "trusted_time": believed.and_then(Believed::trusted_time),
        "counts": believed.map(|believed| believed.counts()),
        "score": believed.and_then(|believed| Some(believed.score()?.total)),
        "gates": [],
    });
    let rest = match decided {
        Ok(decision) => json!(decision),
        Err(error) => json!({"error": error}),
    };
    for (key, value) in rest.as_object().into_iter().flatten() {
        document[key] = value.clone();
    }
    document
}
