//! Applying a statement's recorded plan to a new run. The plan is untrusted, so it can narrow what
//! the caller allows, and can never allow more.

use std::collections::BTreeSet;

use crate::{
    base::{escape, secrets},
    catalog::Variance,
    model::{Phase, Plan, phase::Era, plan::ToolPlan},
};

/// A slower recorded pace would never finish.
const SLOWEST_RPS: f64 = 0.001;

/// Why a new run would not repeat the attested one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum PlanMismatch {
    #[error("the statement records no plan")]
    NoPlan,
    #[error("it offered revision {}, which this version does not speak; upgrade mcpvouch", escape::quote(.0))]
    UnknownRevision(String),
    #[error("the server must be met in the same protocol revisions as then")]
    OtherRevisions,
    #[error("its tools were permitted one by one, which a statement cannot do for you")]
    PickedTools,
    /// Each holds the names of fields of the [`Plan`].
    #[error("its permissions differ in {}, and a statement grants none", [&missing[..], extra].concat().join(", "))]
    Permissions { missing: Vec<&'static str>, extra: Vec<&'static str> },
    #[error("it allowed egress to other hosts: {}", escape::quote(&.0.join(" ")))]
    OtherHosts(Vec<String>),
    #[error("its argument {} is a secret and was not recorded", escape::quote(.0))]
    SecretArgument(String),
    #[error("it was given no argument {}; leave that out", escape::quote(.0))]
    OtherArgument(String),
}

/// Speaks the recorded revisions, at the slower of the two paces.
pub(crate) fn connect_as_recorded(plan: &mut Plan, recorded: &Plan) -> Result<(), PlanMismatch> {
    if let Some(unknown) =
        recorded.protocol_version.as_ref().filter(|it| Era::from_revision(it).is_none())
    {
        return Err(PlanMismatch::UnknownRevision(unknown.clone()));
    }
    // Either setting would hide an era whose catalog and verdicts are attested.
    let pins_another =
        plan.protocol_version.is_some() && plan.protocol_version != recorded.protocol_version;
    if pins_another || (plan.skip_era_check && !recorded.skip_era_check) {
        return Err(PlanMismatch::OtherRevisions);
    }
    plan.protocol_version.clone_from(&recorded.protocol_version);
    plan.skip_era_check = recorded.skip_era_check;
    // So that the new run is judged as the attested one was. It changes nothing that is sent.
    plan.varying = Variance::new(recorded.varying.allowances().cloned());
    let limits = [plan.pacing.rps, recorded.pacing.rps].into_iter().filter(|rps| *rps > 0.0);
    plan.pacing.rps = limits.reduce(f64::min).map_or(0.0, |rps| rps.max(SLOWEST_RPS));
    Ok(())
}

/// Takes the recorded phases and tools, once the caller permits exactly what was permitted.
pub(crate) fn probe_as_recorded(plan: &mut Plan, recorded: &Plan) -> Result<(), PlanMismatch> {
    if !recorded.permissions.picked_tools.is_empty() {
        return Err(PlanMismatch::PickedTools);
    }
    plan.add_implied();
    let [given, needed] = [&*plan, recorded].map(permissions);
    if given != needed {
        let (missing, extra) = (needed.difference(&given), given.difference(&needed));
        return Err(PlanMismatch::Permissions {
            missing: missing.copied().collect(),
            extra: extra.copied().collect(),
        });
    }
    let hosts = |plan: &Plan| BTreeSet::from_iter(plan.containment.allow_egress.clone());
    if hosts(plan) != hosts(recorded) {
        return Err(PlanMismatch::OtherHosts(recorded.containment.allow_egress.clone()));
    }

    let mut arguments = std::mem::take(&mut plan.tools.arguments);
    if let Some(other) = arguments.keys().find(|name| !recorded.tools.arguments.contains_key(*name))
    {
        return Err(PlanMismatch::OtherArgument(other.clone()));
    }
    for (name, value) in &recorded.tools.arguments {
        if !arguments.contains_key(name) && value.to_string().contains(secrets::MASK) {
            return Err(PlanMismatch::SecretArgument(name.clone()));
        }
        arguments.entry(name.clone()).or_insert_with(|| value.clone());
    }
    plan.tools = ToolPlan { arguments, ..recorded.tools.clone() };
    plan.phases = Phase::ALL.iter().copied().filter(|phase| recorded.includes(*phase)).collect();
    let (pacing, recorded) = (&mut plan.pacing, &recorded.pacing);
    pacing.timeout_ms = pacing.timeout_ms.min(recorded.timeout_ms).max(1);
    pacing.samples = pacing.samples.min(recorded.samples).max(1);
    pacing.concurrency = pacing.concurrency.min(recorded.concurrency);
    pacing.max_resources = recorded.max_resources;
    pacing.max_prompts = recorded.max_prompts;
    Ok(())
}

fn permissions(Plan { permissions, containment, .. }: &Plan) -> BTreeSet<&'static str> {
    let switches = [
        ("allow_mutations", permissions.allow_mutations),
        ("allow_destructive", permissions.allow_destructive),
        ("allow_load", permissions.allow_load),
        ("insecure_allow_http_auth", permissions.insecure_allow_http_auth),
        ("insecure_allow_private_hosts", permissions.insecure_allow_private_hosts),
        ("allow_resource_mismatch", permissions.allow_resource_mismatch),
        ("sandbox", containment.sandbox),
        ("watch_egress", containment.watch_egress),
        ("fault_upstream", containment.fault_upstream),
    ];
    switches.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect()
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use super::*;

    fn plan(change: impl FnOnce(&mut Plan)) -> Plan {
        let mut plan = Plan::default();
        change(&mut plan);
        plan
    }

    #[test]
    fn the_slower_pace_wins() {
        for (given, recorded, due) in [
            (2.0, 0.0, 2.0),
            (0.0, 5.0, 5.0),
            (2.0, 900.0, 2.0),
            (2.0, -1.0, 2.0),
            (0.0, 1e-300, 0.001),
        ] {
            let mut new = plan(|plan| plan.pacing.rps = given);
            connect_as_recorded(&mut new, &plan(|plan| plan.pacing.rps = recorded)).unwrap();
            assert_eq!(new.pacing.rps, due);
        }
        let mut new = Plan::default();
        let heavy = plan(|plan| (plan.pacing.concurrency, plan.pacing.samples) = (9000, 9000));
        probe_as_recorded(&mut new, &heavy).unwrap();
        assert_eq!(new.pacing, Plan::default().pacing);
    }

    #[test]
    fn a_statement_grants_no_permission_and_holds_no_secret() {
        let refusal = |change: fn(&mut Plan)| {
            let error = probe_as_recorded(&mut Plan::default(), &plan(change)).unwrap_err();
            assert!(!error.to_string().contains(" -"), "{error}");
            crate::cli::hints::describe(&error.into())
        };
        assert!(refusal(|plan| plan.permissions.allow_load = true).contains("add --allow-load"));
        assert!(refusal(|plan| plan.containment.sandbox = true).contains("add --sandbox"));
        assert!(refusal(|plan| plan.permissions.picked_tools.push("a".into())).contains("-i"));
        assert!(refusal(|plan| plan.containment.allow_egress.push("a".into())).contains("hosts"));
        let masked =
            |plan: &mut Plan| _ = plan.tools.arguments.insert("a.key".into(), secrets::MASK.into());
        assert!(refusal(masked).contains("--arg"));
    }
}
