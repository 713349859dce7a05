//! What holds for any run and any gates.

use std::time::Duration;

use fastrand::Rng;

use super::*;
use crate::{
    base::digest::Digest,
    checks::registry,
    drift::tests::any_run,
    model::{Phase, Severity, TargetId, Transport},
    policy::rule::{Age, BomGate, Gate},
};

fn any_gate(random: &mut Rng) -> Gate {
    let check = random.choice(registry::all()).unwrap().id.into();
    let endpoint = random.choice([fixture::ENDPOINT, "https://other.example/"]).unwrap();
    let age = Age { limit: Duration::from_secs(random.u64(..400_000)), text: String::new() };
    let gates = [
        Gate::Target(TargetId::new(Transport::Http, endpoint)),
        Gate::Artifact { name: "a".to_owned(), digest: Digest::of("a") },
        Gate::MustPass(check),
        Gate::MustNotFail(random.choice(registry::all()).unwrap().id.into()),
        Gate::MaxFail(random.usize(..6)),
        Gate::MaxWarn(random.usize(..6)),
        Gate::MinScore(random.f64() * 100.0),
        Gate::MinCategoryScore(None, random.f64() * 100.0),
        Gate::ForbidSeverity(random.choice([Severity::Minor, Severity::Critical]).unwrap()),
        Gate::RequirePhases(vec![*random.choice(Phase::ALL).unwrap()]),
        Gate::MaxAge(age),
        Gate::DenyTools(vec![random.choice(["t0", "t*", "z"]).unwrap().to_owned()]),
        Gate::AllowDestructive(random.bool()),
        Gate::AllowMutating(random.bool()),
        Gate::Bom(BomGate::Required),
    ];
    random.choice(gates).unwrap()
}

#[test]
fn adding_a_gate_never_turns_a_refusal_into_a_pass() {
    let mut random = Rng::with_seed(1);
    let (mut passes, mut refusals) = (0, 0);
    for _ in 0..150 {
        let run = any_run(&mut random);
        let is_partial = run.plan().unwrap().phases() != Phase::ALL;
        for _ in 0..5 {
            let mut policy = Policy::default().allowing_partial(random.bool());
            let mut was_refused = false;
            for _ in 0..6 {
                let gate = any_gate(&mut random);
                // Naming phases is also the way to accept a partial run.
                if matches!(gate, Gate::RequirePhases(_)) && is_partial && !policy.allows_partial {
                    continue;
                }
                policy = policy.and(gate);
                let passed = policy.gate(&run, &at(NOW)).unwrap().passed();
                assert!(!(was_refused && passed), "{:#?}", policy.rules);
                was_refused = !passed;
                *(if passed { &mut passes } else { &mut refusals }) += 1;
            }
        }
    }
    assert!(passes > 300 && refusals > 300, "{passes} passes, {refusals} refusals");
}
