use std::sync::Arc;

use axum::{
    extract::Request,
    http::header::{AUTHORIZATION, LOCATION},
    response::IntoResponse,
};
use serde_json::json;

use super::*;
use crate::attest::provenance::fixture::*;

const NPM: &str = "/mirror/-/npm/v1/attestations/@example%2Fserver@1.0.0";
const KEYS: &str = "/mirror/-/npm/v1/keys";
const MANIFEST: &str = "/mirror/@example%2Fserver/1.0.0";
const WHEEL: &str = "/mirror/integrity/my-server/1.0/my_server-1.0-py2.py3-none-any.whl/provenance";
const SDIST: &str = "/mirror/integrity/my-server/1.0/my_server-1.0.tar.gz/provenance";

type Route = (&'static str, u16, Value);

/// A registry on loopback that wants a password. A redirect's body is where it leads.
async fn serve(routes: Vec<Route>) -> Url {
    let routes = Arc::new(routes);
    let respond = move |request: Request| {
        let is_known = request.headers().get(AUTHORIZATION).is_some_and(|it| it == "Basic dTpw");
        let response = match routes.iter().find(|route| route.0 == request.uri().path()) {
            Some((_, 302, to)) => {
                (StatusCode::FOUND, [(LOCATION, to.as_str().unwrap())]).into_response()
            }
            Some((path, status, body)) if is_known || *path == "/open" => {
                (StatusCode::from_u16(*status).unwrap(), body.to_string()).into_response()
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        };
        std::future::ready(response)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://u:p@{}/mirror/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(respond)).into_future());
    url.parse().unwrap()
}

/// The state that is fetched, which must hold when it is checked again, or else the error.
async fn state(sigstore: &Sigstore, lock: &Lock, routes: Vec<Route>) -> String {
    let index = if lock.registry == Registry::Pypi { "simple/" } else { "" };
    let url = serve(routes).await.join(index).unwrap();
    let verifier = sigstore.trusted_by(Verifier::default());
    match fetch(Some(&url), lock, &verifier).await {
        Ok(provenance) => {
            verifier.check_provenance(lock, &provenance).unwrap();
            json!(provenance)["state"].as_str().unwrap().to_owned()
        }
        Err(error) => format!("{error:#}"),
    }
}

#[tokio::test]
async fn npm_has_none_only_where_it_shows_that_it_would_serve_it() {
    let (sigstore, lock) = (Sigstore::new(), npm_lock());
    let by = |job: &Job| sigstore.bundle(job, SLSA, subjects(&lock).remove(0));
    let good = by(&Job::of(REPOSITORY));
    let elsewhere = by(&Job { issuer: "https://ci.example".into(), ..Job::of(REPOSITORY) });
    let keyed = json!({"verificationMaterial": {"publicKey": {"hint": "npm"}}});
    let list = |bundle: &Value| json!({"attestations": [{"bundle": keyed}, {"bundle": bundle}]});
    let keys = || (KEYS, 200, json!({"keys": [{"keyid": "npm"}]}));
    let manifest = |attestations: Value| {
        (MANIFEST, 200, json!({"dist": {"signatures": [{}], "attestations": attestations}}))
    };
    let other_origin = serve(vec![("/open", 200, list(&good))]).await.join("/open").unwrap();
    let mut long = list(&good);
    long["padding"] = json!(" ".repeat(ANSWER_BYTES));
    for (routes, due) in [
        (vec![(NPM, 200, list(&good))], "attested"),
        (vec![(NPM, 302, json!("/moved")), ("/moved", 200, list(&good))], "attested"),
        (vec![(NPM, 200, list(&altered(&good)))], "that does not verify"),
        (vec![keys(), manifest(Value::Null)], "absent"),
        (vec![keys(), manifest(json!({"url": "https://registry.example"}))], "unknown"),
        (vec![manifest(Value::Null)], "unknown"),
        (vec![keys()], "unknown"),
        (vec![], "unknown"),
        (vec![(NPM, 200, json!("a page"))], "unknown"),
        (vec![(NPM, 503, json!({})), keys(), manifest(Value::Null)], "unknown"),
        (vec![(NPM, 200, list(&elsewhere))], "unknown"),
        (vec![(NPM, 302, json!(other_origin))], "unknown"),
        (vec![(NPM, 200, long)], "unknown"),
    ] {
        let shown = format!("{routes:?}");
        let state = state(&sigstore, &lock, routes).await;
        assert!(state.contains(due), "{state}, not {due}: {shown:.300}");
    }
    assert_eq!(fetch(None, &lock, &Verifier::default()).await.unwrap(), Provenance::Unknown);
}

#[tokio::test]
async fn pypi_is_attested_only_where_every_file_is() {
    let (sigstore, lock) = (Sigstore::new(), pypi_lock());
    let of = |path, at| {
        let bundle = sigstore.bundle(&Job::of(REPOSITORY), SLSA, subjects(&lock).remove(at));
        let publishers = [json!({"attestations": [pep740(&bundle)]})];
        (path, 200, json!({"version": 1, "attestation_bundles": publishers}))
    };
    let none = |path| (path, 404, json!({"message": "No provenance available for the file"}));
    let newer = |path| (path, 200, json!({"version": 2, "attestation_bundles": []}));
    for (routes, due) in [
        (vec![of(WHEEL, 0), of(SDIST, 1)], "attested"),
        (vec![of(WHEEL, 0), none(SDIST)], "unknown"),
        (vec![of(WHEEL, 0), of(SDIST, 0)], "unknown"),
        (vec![none(WHEEL), none(SDIST)], "absent"),
        (vec![none(WHEEL)], "unknown"),
        (vec![newer(WHEEL), newer(SDIST)], "unknown"),
        (vec![], "unknown"),
    ] {
        assert_eq!(state(&sigstore, &lock, routes).await, due);
    }
    let forged = state(&Sigstore::new(), &lock, vec![of(WHEEL, 0)]).await;
    assert!(forged.contains("pypi:my-server@1.0 that does not verify"), "{forged}");
}
