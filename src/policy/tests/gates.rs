//! Each gate, and exemptions.

use serde_json::{Value, json};

use super::*;
use crate::{
    catalog::Catalog,
    model::{Blocked, Item, Layer, Phase, Severity},
    policy::{exemption::ExemptionState, rule::Gate},
};

#[test]
fn each_gate_holds_up_to_its_bound_and_no_further() {
    let run = with(&[
        ("protocol.origin", "major"),
        ("protocol.ping", "warn"),
        ("protocol.id_echo", "skip"),
        ("protocol.extensions", "info"),
    ]);
    let score = fixture::report(run).score.unwrap().total;
    for (met, not_met) in [
        ("max_fail = 1", "max_fail = 0"),
        ("max_warn = 1", "max_warn = 0"),
        (&format!("min_score = {score}"), &format!("min_score = {}", score + 0.1)),
        ("min_category_score = 55", "min_category_score = 56"),
        ("min_category_score.catalog = 100", "min_category_score.protocol = 56"),
        ("forbid_severity = 'critical'", "forbid_severity = 'major'"),
        ("forbid_severity = 'critical'", "forbid_severity = 'minor'"),
        ("must_pass = ['net.dns']", "must_pass = ['protocol.ping']"),
        ("must_pass = ['net.dns']", "must_pass = ['protocol.extensions']"),
        ("must_pass = ['net.dns']", "must_pass = ['protocol.id_echo']"),
        ("must_not_fail = ['protocol.ping']", "must_not_fail = ['protocol.origin']"),
        ("must_not_fail = ['protocol.extensions']", "must_not_fail = ['protocol.id_echo']"),
        ("max_age = '24h'", "max_age = '23h 59m'"),
        (
            "target.endpoint = 'HTTPS://MCP.example:443/mcp'",
            "target.endpoint = 'https://mcp.example/mcp/'",
        ),
        (
            "target.endpoint = 'https://mcp.example/mcp'",
            "target = { transport = 'stdio', endpoint = 'https://mcp.example/mcp' }",
        ),
    ] as [(&str, &str); _]
    {
        assert!(decide(met, run).passed(), "{met}");
        let refused = decide(not_met, run);
        assert_eq!(unmet(&refused).len(), 1, "{not_met}");
        assert_eq!(refused.gates()[1].source.as_ref().unwrap().text, not_met);
    }
}

#[test]
fn a_command_is_pinned_without_its_secret() {
    let rules = "target = { transport = 'stdio', endpoint = 'server  --token sesame-1234' }";
    let command = crate::model::Target::stdio(["server", "--token", "another-1234"]);
    let decision = decide(rules, |run| run.target = command);
    assert!(decision.passed() && !decision.gates()[1].asked.contains("sesame"));
}

#[test]
fn a_run_from_the_future_is_not_recent() {
    let passes =
        |now| policy("max_age = '7d'").gate(&fixture::believed(|_| {}), &at(now)).unwrap().passed();
    assert!(passes("2026-07-31T23:59:30Z") && !passes("2026-07-31T23:58:00Z"));
}

#[test]
fn an_incomplete_run_meets_no_gate_however_lax() {
    let blocked = |run: &mut Report| run.blocked = Some(Blocked::new(Layer::Tcp, "refused", ""));
    for rules in ["", "max_fail = 999", "min_score = 0", "require_phases = ['net']"] {
        let lax = policy(rules).allowing_partial(true);
        let decision = lax.gate(&fixture::believed(blocked), &at(NOW)).unwrap();
        assert_eq!(unmet(&decision).len(), decision.gates().len(), "{rules}");
        assert!(!decision.passed());
    }
}

#[test]
fn a_partial_run_must_be_accepted() {
    let partial = |run: &mut Report| run.plan.phases = vec![Phase::Net];
    assert_eq!(unmet(&decide("max_fail = 0", partial)), ["complete"]);
    assert!(decide("max_fail = 0\nrequire_phases = ['net']", partial).passed());
    assert_eq!(unmet(&decide("require_phases = ['net', 'catalog']", partial)), ["require_phases"]);
    let allowed = policy("min_category_score.catalog = 0").allowing_partial(true);
    let decision = allowed.gate(&fixture::believed(partial), &at(NOW)).unwrap();
    assert_eq!(unmet(&decision), ["min_category_score"]);
}

#[test]
fn an_undetermined_check_meets_no_gate_if_it_can_fail_and_is_a_warning_otherwise() {
    let untold = |id| move |run: &mut Report| _ = fixture::set(run, id, "undetermined");
    assert_eq!(unmet(&decide("min_score = 0", untold("protocol.origin"))), ["determined"]);
    assert!(decide("max_fail = 0", untold("protocol.get_stream")).passed());
    assert_eq!(unmet(&decide("max_warn = 0", untold("protocol.get_stream"))), ["max_warn"]);
}

#[test]
fn catalog_rules_read_both_eras_and_need_a_whole_list() {
    let only = |tool: Value| Some(Catalog::new(None, vec![tool], vec![], vec![]));
    let rules = "catalog = { deny_tools = ['delete_*'], allow_destructive = false }";
    assert!(decide(rules, |_| {}).passed());
    let denied = only(json!({"name": "Delete_all", "annotations": {"readOnlyHint": true}}));
    assert_eq!(unmet(&decide(rules, |run| run.legacy_catalog = denied)), ["catalog.deny_tools"]);
    let unannotated = decide(rules, |run| run.catalog = only(json!({"name": "a"})));
    assert_eq!(unmet(&unannotated), ["catalog.allow_destructive"]);
    assert_eq!(unmet(&decide(rules, |run| run.catalog = None)).len(), 2);
    assert_eq!(unmet(&decide(rules, with(&[("catalog.tools.list", "major")]))).len(), 2);
    assert_eq!(unmet(&decide(rules, with(&[("catalog.tools.list", "undetermined")]))).len(), 3);
    // Check inventory 1 attested only the first listing.
    let listed_late = |run: &mut Report| {
        fixture::as_of_first_inventory(run);
        let late = Item::warn("tool", "delete_all", "");
        fixture::set(run, "catalog.tools.order", "warn").items.push(late);
    };
    assert_eq!(unmet(&decide(rules, listed_late)).len(), 2);
    let unjudged = |run: &mut Report| run.plan.phases = vec![Phase::Execution];
    assert_eq!(
        unmet(&decide(&format!("require_phases = ['execution']\n{rules}"), unjudged)).len(),
        2
    );
}

#[test]
fn signers_bind_whichever_verifier_believed_the_statement() {
    let rules = "signers = [{ identity = 'a', issuer = 'b' }]";
    assert_eq!(unmet(&decide(rules, |_| {})), ["signers"]);
}

#[test]
fn a_required_signature_binds_any_verifier_and_no_fresh_run() {
    let required = "require_signature = true";
    assert_eq!(unmet(&decide(required, |_| {})), ["require_signature"]);
    assert!(decide("require_signature = false", |_| {}).passed());
    let fresh = policy(required).gate_report(&fixture::report(|_| {}), &at(NOW)).unwrap();
    assert!(fresh.passed() && fresh.gates().last().unwrap().met.is_none());
}

#[test]
fn a_fresh_run_needs_no_signer_and_may_not_fail_unless_a_rule_says_how() {
    let gate = |rules: &str, verdicts| {
        policy(rules).gate_report(&fixture::report(with(verdicts)), &at(NOW)).unwrap()
    };
    let signed = "signers = [{ key = 'absent.pub' }]";
    let clean = gate(signed, &[]);
    assert!(clean.passed() && clean.gates().last().unwrap().met.is_none());
    assert_eq!(unmet(&gate(signed, &[("protocol.ping", "minor")])), ["max_fail"]);
    assert!(gate("min_score = 50", &[("protocol.ping", "minor")]).passed());
}

fn exempting(rules: &str, more: &str) -> String {
    format!(
        "{rules}\n[[exemptions]]\ncheck = 'protocol.ping'\nreason = 'r'\nexpires = 2026-08-02\n{more}"
    )
}

#[test]
fn an_exemption_is_good_through_its_day_and_leaves_the_score_alone() {
    let failing = with(&[("protocol.ping", "major")]);
    let rules = exempting("max_fail = 0\nforbid_severity = 'minor'", "");
    let on = |now| policy(&rules).gate(&fixture::believed(failing), &at(now)).unwrap();
    let (last_moment, next_day) = (on("2026-08-02T23:59:59Z"), on("2026-08-03T00:00:00Z"));
    assert!(last_moment.passed());
    assert_eq!(last_moment.exemptions[0].state, ExemptionState::Applied);
    assert_eq!(unmet(&next_day).len(), 2);
    assert_eq!(next_day.exemptions[0].state, ExemptionState::Expired);
    assert_eq!(decide(&rules, |_| {}).exemptions[0].state, ExemptionState::Unused);
    assert_eq!(unmet(&decide(&exempting("min_score = 100", ""), failing)), ["min_score"]);
}

#[test]
fn an_exemption_with_items_covers_those_tools_only() {
    let fails = |kind, name| Item::fail(Severity::Major, kind, name, "");
    let unmet_with = |named: &str, items: Vec<Item>| {
        let rules = exempting("max_fail = 0\nmax_warn = 0", &format!("items = [{named}]"));
        let run = |run: &mut Report| fixture::set(run, "protocol.ping", "major").items = items;
        unmet(&decide(&rules, run)).join(" ")
    };
    assert_eq!(unmet_with("'a'", vec![fails("tool", "a")]), "");
    assert_eq!(unmet_with("'a'", vec![fails("tool", "a"), fails("tool", "b")]), "max_fail");
    assert_eq!(
        unmet_with("'a'", vec![fails("tool", "a"), Item::warn("tool", "b", "")]),
        "max_warn"
    );
    assert_eq!(unmet_with("'a'", vec![fails("prompt", "a")]), "max_fail");
    assert_eq!(unmet_with("'prompt:a'", vec![fails("prompt", "a")]), "");
    // The failure is not about any of its items, so excusing them does not excuse it.
    assert_eq!(unmet_with("'a'", vec![]), "max_fail");
    assert_eq!(unmet_with("'a'", vec![Item::warn("tool", "a", "")]), "max_fail");
}

#[test]
fn a_flag_cannot_require_what_the_policy_exempts() {
    let both = policy(&exempting("", "")).and(Gate::MustPass("protocol.ping".into()));
    let error = both.gate(&fixture::believed(|_| {}), &at(NOW)).unwrap_err();
    assert!(error.to_string().contains("both required and exempted"), "{error}");
}

#[test]
fn a_list_or_a_method_can_be_exempted_and_the_whole_server_cannot() {
    for (kind, is_excused) in [("list", true), ("method", true), ("server", false)] {
        let rules = format!(
            "max_fail = 0\nexemptions = [{{ check = 'catalog.cache_hints', items = ['{kind}:a'], reason = 'r', expires = 2027-01-01 }}]"
        );
        let decision = decide(&rules, |run| {
            let item = Item::fail(Severity::Minor, kind, "a", "");
            fixture::set(run, "catalog.cache_hints", "minor").items.push(item);
        });
        assert_eq!(decision.passed(), is_excused, "{kind}");
    }
}
