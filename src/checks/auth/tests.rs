use serde_json::{Value, json};

use crate::{
    checks::{
        discovery::tests::{contacted, http},
        fixture::Fixture,
    },
    model::{
        Label, Target,
        auth::{
            CredentialSource, Identity, Mode, REFLECTED, Renewal, SignInStage, SignInStop,
            TokenRecord,
        },
    },
};

fn protected() -> Fixture {
    contacted(401, Mode::ClientCredentials)
}

fn stop(at: SignInStage) -> SignInStop {
    SignInStop { at, reason: "no".into() }
}

fn stopped(at: SignInStage) -> Fixture {
    protected().with(|evidence| evidence.auth.stopped = Some(stop(at)))
}

#[test]
fn the_mode_names_each_source() {
    let given = CredentialSource { what: "client secret".into(), from: "$CI_SECRET".into() };
    let fixture = protected().with(|evidence| evidence.plan.credentials.given.push(given));
    assert!(fixture.finding("auth.mode").detail.contains("client secret from $CI_SECRET"));
}

#[test]
fn a_stopped_sign_in_is_charged_to_one_check() {
    let verdicts =
        |fixture: Fixture| ["auth.registration", "auth.token"].map(|id| fixture.verdict(id));
    let signed_in = protected()
        .exchange(Label::TokenAccepted, http(200, json!({"result": {}})))
        .with(|evidence| evidence.auth.client = Some(Identity::Given));
    assert_eq!(verdicts(signed_in), ["pass", "pass"]);
    assert_eq!(verdicts(stopped(SignInStage::Registration)), ["major", "skip"]);
    assert_eq!(verdicts(stopped(SignInStage::Token)), ["skip", "major"]);
    let refused =
        stopped(SignInStage::Token).exchange(Label::TokenAccepted, http(401, Value::Null));
    assert_eq!(verdicts(refused), ["skip", "major"]);
    assert_eq!(verdicts(stopped(SignInStage::Discovery)), ["skip", "skip"]);
    assert_eq!(verdicts(stopped(SignInStage::Local)), ["skip", "skip"]);
}

#[test]
fn a_token_is_judged_by_type_lifetime_and_scope() {
    let verdicts = |token: Value| {
        let token: TokenRecord = serde_json::from_value(token).unwrap();
        let fixture = protected().with(|evidence| evidence.auth.token = Some(token));
        ["type", "expiry", "scope"].map(|id| fixture.verdict(format!("auth.token.{id}")))
    };
    let good = json!({"token_type": "bearer", "lifetime_s": 60, "asked_scope": ["a", "offline_access"], "granted_scope": ["a"]});
    assert_eq!(verdicts(good), ["pass"; 3]);
    assert_eq!(
        verdicts(json!({"token_type": "mac", "asked_scope": ["a", "b"], "granted_scope": ["a"]})),
        ["warn"; 3]
    );
    assert_eq!(verdicts(json!({"asked_scope": ["a"]})), ["warn", "warn", "pass"]);
}

#[test]
fn a_made_up_token() {
    for (status, response, verdict) in [
        (401, Value::Null, "pass"),
        (200, json!({"result": {}}), "critical"),
        (200, json!({"error": {"code": -32001}}), "warn"),
        (403, Value::Null, "warn"),
        (500, Value::Null, "minor"),
        (429, Value::Null, "undetermined"),
    ] {
        let fixture = protected().exchange(Label::GarbageToken, http(status, response));
        assert_eq!(fixture.verdict("auth.rejects_garbage"), verdict, "{status}");
    }
    assert_eq!(contacted(200, Mode::None).verdict("auth.rejects_garbage"), "skip");
}

#[test]
fn a_made_up_token_is_judged_in_each_era_that_is_spoken() {
    let verdict = |revisions: &[&str], mut probe: Value| {
        probe["era"] = "stateless".into();
        let refused = json!({"era": "handshake", "http": {"status": 401}});
        let run =
            protected().exchange(Label::GarbageToken, probe).exchange(Label::GarbageToken, refused);
        revisions
            .iter()
            .fold(run, |run, revision| run.speaking(revision))
            .verdict("auth.rejects_garbage")
    };
    let (old, both) = (["2025-11-25"], ["2026-07-28", "2025-11-25"]);
    assert_eq!(verdict(&old, http(400, Value::Null)), "pass");
    assert_eq!(verdict(&old, http(200, json!({"result": {}}))), "critical");
    assert_eq!(verdict(&both, http(400, Value::Null)), "warn");
    assert_eq!(verdict(&both, http(503, Value::Null)), "undetermined");
}

#[test]
fn tools_listed_to_strangers() {
    let id = "auth.unauthenticated_tools";
    let open = |tools: Value| {
        let listed = json!({"tools": tools});
        contacted(200, Mode::None).answered(Label::UnauthenticatedTools, "tools/list", listed)
    };
    let destructive = json!([{"name": "drop", "annotations": {"destructiveHint": true}}]);
    assert_eq!(protected().verdict(id), "pass");
    assert_eq!(open(json!([])).verdict(id), "pass");
    for status in [429, 503] {
        let unanswered = contacted(200, Mode::Bearer)
            .exchange(Label::UnauthenticatedTools, http(status, Value::Null));
        assert_eq!(unanswered.verdict(id), "undetermined", "{status}");
    }
    assert_eq!(open(json!([{"name": "a"}])).verdict(id), "warn");
    assert_eq!(open(destructive.clone()).verdict(id), "major");
    assert_eq!(open(json!([{"name": "a"}])).tools(destructive.clone()).verdict(id), "major");
    let local = open(destructive)
        .with(|evidence| evidence.target = Target::http("http://localhost/").unwrap());
    assert_eq!(local.verdict(id), "info");
}

#[test]
fn a_masked_credential_in_the_catalog_is_critical() {
    let verdict = |description: &str| {
        let tools = json!([{"name": "a", "description": description}]);
        Fixture::stdio().speaking("2025-11-25").tools(tools).verdict("catalog.secret_reflected")
    };
    assert_eq!(verdict("Passwords are shown as REDACTED."), "pass");
    assert_eq!(verdict(&format!("Call with {REFLECTED}.")), "critical");
}

#[test]
fn renewal() {
    let id = "resilience.token_refresh";
    let verdict = |renewal, asked: Value, tried: u16| {
        protected()
            .exchange(Label::Refresh, asked)
            .exchange(Label::RefreshAccepted, http(tried, Value::Null))
            .with(|evidence| evidence.auth.renewal = Some(renewal))
            .verdict(id)
    };
    let renewed =
        |renewal, [asked, tried]: [u16; 2]| verdict(renewal, http(asked, Value::Null), tried);
    assert_eq!(protected().verdict(id), "skip");
    assert_eq!(renewed(Renewal::Renewed { rotated: true }, [200, 200]), "pass");
    assert_eq!(renewed(Renewal::Renewed { rotated: false }, [200, 200]), "warn");
    let confidential = json!({"request": "client_secret=REDACTED", "http": {"status": 200}});
    assert_eq!(verdict(Renewal::Renewed { rotated: false }, confidential, 200), "pass");
    assert_eq!(renewed(Renewal::Renewed { rotated: true }, [200, 401]), "major");
    assert_eq!(renewed(Renewal::Stopped(stop(SignInStage::Token)), [400, 200]), "major");
    assert_eq!(renewed(Renewal::Stopped(stop(SignInStage::Token)), [503, 200]), "undetermined");
    assert_eq!(renewed(Renewal::Renewed { rotated: true }, [200, 429]), "undetermined");
    assert_eq!(renewed(Renewal::Stopped(stop(SignInStage::Local)), [200, 200]), "skip");
}
