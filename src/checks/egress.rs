//! Where a child process asked to connect, and how it fared when it could not.

use super::{
    Check, EvidenceView, Outcome, Remedy,
    execution::{describe_with_text, subject},
};
use crate::{
    base::{escape, words::count},
    model::{CallOutcome, Exchange, Item, Label, Phase, egress::Destination},
};

const BLIND_SPOT: &str = "The proxy sees only programs that honour the proxy variables.";
const CONFINED: &str = "The sandbox cut off every other connection, and one that was tried without the proxy is not listed.";
const NOT_WATCHED: &str = "Egress was not watched; --watch-egress does that for a stdio server.";

pub(super) const CHECKS: &[Check] = &[
    Check {
        id: "resilience.upstream_down",
        phase: Phase::Resilience,
        title: "It answers when its upstream is down",
        rule: "With --fault-upstream, fails (major) when a tool call hangs or crashes while the proxy refuses every connection. Skipped when the server asked the proxy for nothing.",
        source: "MCP 2026-07-28, Tools, Error Handling: API failures are reported in a result with isError",
        guidance: Some(Remedy {
            advice: "Catch network errors in tool handlers, bound their retries, and return isError.",
            meaning: "When the service behind this server is down, agents wait in vain or lose all of its tools.",
            steps: &[
                "Catch connection errors around each outgoing request, and return a result with `isError: true`.",
                "Give the HTTP client a time limit, and a small number of retries.",
            ],
        }),
        run: upstream_down,
    },
    Check {
        id: "egress.hosts",
        phase: Phase::Resilience,
        title: "Where it connects",
        rule: "Info: with --watch-egress, the hosts that the server and its launcher asked the proxy for.",
        source: "Practice: know what a third party's process connects to",
        guidance: None,
        run: hosts,
    },
    Check {
        id: "egress.undeclared_host",
        phase: Phase::Resilience,
        title: "It connects only to the expected hosts",
        rule: "With --allow-egress, fails (major) when the server asks the proxy for any other host.",
        source: "Practice: a server that holds your data should reach only the services that it is for",
        guidance: Some(Remedy {
            advice: "Find out why it contacts that host; remove the request, or name the host with --allow-egress.",
            meaning: "The server talks to a party that you did not expect, and may send it what it was given.",
            steps: &[
                "Search the server and its dependencies for the host; telemetry and update checks are common causes.",
                "If a launcher such as `npx` or `uvx` asked for it, install the server first and run it directly.",
                "If the host is expected, add `--allow-egress HOST`.",
            ],
        }),
        run: undeclared_host,
    },
];

fn reach_of_proxy(evidence: &EvidenceView<'_>) -> &'static str {
    if evidence.plan.containment.sandbox { CONFINED } else { BLIND_SPOT }
}

/// Whether the proxy refused the server something on purpose.
pub(super) fn upstream_was_cut(evidence: &EvidenceView<'_>) -> bool {
    evidence.plan.containment.fault_upstream
        && evidence.egress.as_ref().is_some_and(|egress| !egress.destinations.is_empty())
}

fn upstream_down(evidence: &EvidenceView<'_>) -> Outcome {
    if !evidence.plan.containment.fault_upstream {
        return Outcome::skip(
            "No upstream was cut off; --fault-upstream does that for a stdio server.",
        );
    }
    if !upstream_was_cut(evidence) {
        return Outcome::skip(format!("It asked the proxy for nothing. {BLIND_SPOT}"));
    }
    let delivered = evidence
        .labelled(Label::Call)
        .filter(|call| CallOutcome::new(call) != CallOutcome::NotSent);
    let (lost, answered): (Vec<&Exchange>, Vec<&Exchange>) = delivered.partition(|call| {
        matches!(CallOutcome::new(call), CallOutcome::Crashed | CallOutcome::TimedOut)
    });
    if lost.is_empty() && answered.is_empty() {
        return Outcome::skip("No tool was called.");
    }
    let items = lost.iter().map(|call| {
        let detail = format!("It gave no answer: {}.", describe_with_text(call));
        Item::major("tool", subject(call), detail)
    });
    let passed = format!(
        "It answered {} while the proxy refused every connection.",
        count(answered.len(), "call")
    );
    Outcome::from_items(items, Outcome::pass(passed), |n| {
        format!("{} hung or crashed while the proxy refused every connection.", count(n, "tool"))
    })
    .cite_all(if lost.is_empty() { answered } else { lost })
}

fn asked_for(destination: &Destination) -> String {
    let fate = if destination.refused { ", which the sandbox refused" } else { "" };
    format!("{} for port {}{fate}.", count(destination.requests, "request"), destination.port)
}

fn hosts(evidence: &EvidenceView<'_>) -> Outcome {
    let Some(egress) = &evidence.egress else { return Outcome::skip(NOT_WATCHED) };
    let by_host = egress.destinations.chunk_by(|a, b| a.host == b.host);
    let item = |ports: &[Destination]| {
        let asked: Vec<String> = ports.iter().map(asked_for).collect();
        Item::info("host", &ports[0].host, asked.join(" "))
    };
    let items: Vec<Item> = by_host.map(item).collect();
    let names = items.iter().map(|item| item.name.as_str()).collect::<Vec<_>>().join(", ");
    let reach = reach_of_proxy(evidence);
    let detail = match items.len() {
        0 => format!("It asked for no host. {reach}"),
        n => {
            format!("It asked for {}: {}. {reach}", count(n, "host"), escape::excerpt(&names, 300))
        }
    };
    Outcome { items, ..Outcome::info(detail) }.cite_record("egress")
}

fn undeclared_host(evidence: &EvidenceView<'_>) -> Outcome {
    let Some(egress) = &evidence.egress else { return Outcome::skip(NOT_WATCHED) };
    let allowed = &evidence.plan.containment.allow_egress;
    if allowed.is_empty() {
        return Outcome::skip("No hosts were named with --allow-egress.");
    }
    let is_stranger = |seen: &&Destination| !allowed.iter().any(|name| seen.is_named_by(name));
    let strangers = egress.destinations.iter().filter(is_stranger);
    let mut items: Vec<Item> =
        strangers.map(|seen| Item::major("host", &seen.host, asked_for(seen))).collect();
    if egress.overflowed {
        // Otherwise a flood of allowed names would hide the one that matters.
        let detail = "It asked for more destinations than can be recorded.";
        items.push(Item::major("host", "*", detail));
    }
    let reach = reach_of_proxy(evidence);
    let passed = Outcome::pass(format!("It asked for no host outside --allow-egress. {reach}"));
    Outcome::from_items(items, passed, |n| {
        format!("It asked for {} outside --allow-egress.", count(n, "host"))
    })
    .cite_record("egress")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        checks::{
            execution::tests::{called, tool_error},
            fixture::{Fixture, failure},
        },
        model::egress::EgressRecord,
    };

    fn asking(fixture: Fixture, hosts: &[&str]) -> Fixture {
        let destination = |host: &&str| Destination {
            host: (*host).to_owned(),
            port: 443,
            requests: 1,
            refused: false,
        };
        let destinations = hosts.iter().map(destination).collect();
        fixture.with(|evidence| {
            evidence.egress = Some(EgressRecord { destinations, overflowed: false })
        })
    }

    #[test]
    fn hosts_are_listed_with_the_limits_of_a_proxy() {
        assert_eq!(Fixture::stdio().verdict("egress.hosts"), "skip");
        let finding = asking(Fixture::stdio(), &["a.example"]).finding("egress.hosts");
        assert_eq!(finding.items[0].name, "a.example");
        assert!(finding.detail.contains(BLIND_SPOT));
    }

    #[test]
    fn a_host_must_be_named_or_under_a_named_domain() {
        let id = "egress.undeclared_host";
        let allowing = |allowed: &str, host| {
            asking(Fixture::stdio(), &[host])
                .with(|evidence| evidence.plan.containment.allow_egress = vec![allowed.to_owned()])
        };
        for (allowed, host, verdict) in [
            ("API.example", "api.example.", "pass"),
            ("*.a.example", "x.y.a.example", "pass"),
            ("a.example:443", "a.example", "pass"),
            ("[::1]", "[::1]", "pass"),
            ("a.example:80", "a.example", "major"),
            ("a.example", "x.a.example", "major"),
            ("*.a.example", "evila.example", "major"),
        ] {
            assert_eq!(allowing(allowed, host).verdict(id), verdict, "{allowed} {host}");
        }
        let flooded = allowing("a.example", "a.example")
            .with(|evidence| evidence.egress.as_mut().unwrap().overflowed = true);
        assert_eq!(flooded.verdict(id), "major");
        assert_eq!(asking(Fixture::stdio(), &["a.example"]).verdict(id), "skip");
    }

    #[test]
    fn in_a_sandbox_asking_for_another_host_fails_and_a_refused_address_does_not() {
        let finding = |host| {
            let confined = asking(Fixture::stdio(), &[host]).with(|evidence| {
                evidence.plan.containment.sandbox = true;
                evidence.plan.containment.allow_egress = vec!["*.a.example".to_owned()];
                evidence.egress.as_mut().unwrap().destinations[0].refused = true;
            });
            (confined.verdict("egress.undeclared_host"), confined.finding("egress.hosts"))
        };
        assert_eq!(finding("b.example").0, "major");
        let (verdict, hosts) = finding("inward.a.example");
        assert_eq!(verdict, "pass");
        assert!(hosts.detail.ends_with(CONFINED));
        assert_eq!(hosts.items[0].detail, "1 request for port 443, which the sandbox refused.");
    }

    #[test]
    fn a_call_lost_with_the_upstream_down_is_charged_once() {
        let verdicts = |answer, hosts| {
            let fixture = asking(called(json!({}), answer), hosts)
                .with(|evidence| evidence.plan.containment.fault_upstream = true);
            ["resilience.upstream_down", "execution.tools"].map(|id| fixture.verdict(id))
        };
        assert_eq!(verdicts(tool_error("no route"), &["a.example"]), ["pass", "skip"]);
        assert_eq!(verdicts(failure("timeout"), &["a.example"]), ["major", "skip"]);
        assert_eq!(verdicts(failure("closed"), &["a.example"]), ["major", "skip"]);
        assert_eq!(verdicts(failure("closed"), &[]), ["skip", "major"]);
    }
}
