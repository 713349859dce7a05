//! What a recorded plan may say about a new run: it narrows, and never permits.

use anyhow::{bail, ensure};

use crate::{
    base::{escape, secrets},
    model::{Phase, Plan, phase::Era, plan::ToolPlan},
};

/// A slower recorded pace would never finish.
const SLOWEST_RPS: f64 = 0.001;

/// Speaks the recorded revisions, at the slower of the two paces.
pub(super) fn connect_as_recorded(plan: &mut Plan, recorded: &Plan) -> anyhow::Result<()> {
    if let Some(revision) = &recorded.protocol_version {
        ensure!(
            Era::from_revision(revision).is_some(),
            "the attested run offered revision {}, which this version does not speak; upgrade mcpvouch",
            escape::quote(revision)
        );
    }
    // Either flag would hide an era whose catalog and verdicts are attested.
    ensure!(
        (plan.protocol_version.is_none() || plan.protocol_version == recorded.protocol_version)
            && (!plan.skip_era_check || recorded.skip_era_check),
        "the server is met in the eras of the attested run; leave out --protocol-version and --skip-era-check"
    );
    plan.protocol_version.clone_from(&recorded.protocol_version);
    plan.skip_era_check = recorded.skip_era_check;
    let limits = [plan.pacing.rps, recorded.pacing.rps].into_iter().filter(|rps| *rps > 0.0);
    plan.pacing.rps = limits.reduce(f64::min).map_or(0.0, |rps| rps.max(SLOWEST_RPS));
    Ok(())
}

/// Takes the recorded phases and tools, once the command line permits exactly what was permitted.
pub(super) fn probe_as_recorded(plan: &mut Plan, recorded: &Plan) -> anyhow::Result<()> {
    ensure!(
        recorded.permissions.picked_tools.is_empty(),
        "its tools were permitted one by one with -i, which a statement cannot do for you; attest a run made with flags"
    );
    let differences: Vec<String> = (switches(plan).into_iter().zip(switches(recorded)))
        .filter(|(given, recorded)| given != recorded)
        .map(|((flag, given), _)| format!("{} {flag}", if given { "leave out" } else { "add" }))
        .collect();
    if !differences.is_empty() {
        bail!(
            "its permissions differ from this command line's, and a statement grants none; if you agree, {}",
            differences.join(", ")
        );
    }
    let hosts = |plan: &Plan| -> std::collections::BTreeSet<String> {
        plan.containment.allow_egress.iter().cloned().collect()
    };
    ensure!(
        hosts(plan) == hosts(recorded),
        "it allowed other hosts; if you agree, give --allow-egress for exactly these: {}",
        escape::quote(&recorded.containment.allow_egress.join(" "))
    );

    let mut arguments = std::mem::take(&mut plan.tools.arguments);
    for (name, value) in &recorded.tools.arguments {
        if !arguments.contains_key(name) {
            ensure!(
                !value.to_string().contains(secrets::MASK),
                "the argument {} is a secret and was not recorded; give it with --arg",
                escape::quote(name)
            );
            arguments.insert(name.clone(), value.clone());
        }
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

fn switches(Plan { permissions, containment, .. }: &Plan) -> [(&'static str, bool); 9] {
    [
        ("--allow-mutations", permissions.allow_mutations),
        ("--allow-destructive", permissions.allow_destructive),
        ("--allow-load", permissions.allow_load),
        ("--insecure-allow-http-auth", permissions.insecure_allow_http_auth),
        ("--insecure-allow-private-hosts", permissions.insecure_allow_private_hosts),
        ("--allow-resource-mismatch", permissions.allow_resource_mismatch),
        ("--sandbox", containment.sandbox),
        ("--watch-egress", containment.watch_egress),
        ("--fault-upstream", containment.fault_upstream),
    ]
}

#[cfg(test)]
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
            probe_as_recorded(&mut Plan::default(), &plan(change)).unwrap_err().to_string()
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
