//! The guards, on real connections. Every name resolves to this test's own loopback server, so a
//! broken guard can reach nothing else.

use std::{
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use url::Url;

use super::{Fetcher, fetch::ChosenBy};
use crate::{
    client::{http::Network, recorder::Recorder},
    model::{Label, Plan, exchange::HttpRecord},
};

struct Scene {
    fetcher: Fetcher,
    port: u16,
    lookups: Arc<AtomicUsize>,
    requests: Arc<AtomicUsize>,
}

impl Scene {
    /// The target is only named, never contacted.
    async fn new(target: &str, plan: &Plan) -> Self {
        let (lookups, requests): (Arc<AtomicUsize>, Arc<AtomicUsize>) = Default::default();
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let (port, counter) = (listener.local_addr().unwrap().port(), Arc::clone(&requests));
        let count = async move || _ = counter.fetch_add(1, Relaxed);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(count)).into_future());
        let (mut network, counter) = (Network::default(), Arc::clone(&lookups));
        network.resolver = Arc::new(move |_| {
            counter.fetch_add(1, Relaxed);
            Box::pin(async { Ok(vec![Ipv4Addr::LOCALHOST.into()]) })
        });
        let recorder = Arc::new(Recorder::without_history());
        let fetcher = Fetcher::new(target.parse().unwrap(), network, plan, recorder);
        Self { fetcher, port, lookups, requests }
    }

    fn url(&self, scheme: &str, host: &str) -> Url {
        format!("{scheme}://{host}:{}/", self.port).parse().unwrap()
    }
}

#[tokio::test]
async fn a_public_server_cannot_send_us_to_a_name_that_resolves_to_this_machine() {
    let scene = Scene::new("https://203.0.113.7/mcp", &Plan::default()).await;
    let url = scene.url("https", "as.example");
    let refused = scene.fetcher.get(Label::Token, &url).await.err().unwrap();
    assert!(refused.hint.contains("--insecure-allow-private-hosts"), "{refused}");
    let posted = scene.fetcher.post_form(Label::Token, &url, ChosenBy::Server, String::new(), None);
    assert!(posted.await.is_err());
    assert!(scene.fetcher.admit(&url, ChosenBy::User).await.is_ok());
    assert_eq!(scene.requests.load(Relaxed), 0);
}

#[tokio::test]
async fn the_connection_uses_the_address_that_was_checked() {
    let mut plan = Plan::default();
    plan.permissions.insecure_allow_private_hosts = true;
    let scene = Scene::new("https://203.0.113.7/mcp", &plan).await;
    let response = scene.fetcher.get(Label::Token, &scene.url("http", "localhost")).await;
    assert!(response.unwrap().is_success());
    assert_eq!((scene.lookups.load(Relaxed), scene.requests.load(Relaxed)), (1, 1));
}

#[tokio::test]
async fn a_target_that_answered_from_afar_is_not_local_whatever_its_name_resolves_to() {
    let scene = Scene::new("http://mcp.example/mcp", &Plan::default()).await;
    let local = scene.url("https", "as.example");
    assert!(scene.fetcher.admit_target().await.is_ok());
    assert!(scene.fetcher.admit(&local, ChosenBy::Server).await.is_ok());
    let mut answer = Recorder::without_history().begin(Label::Token);
    answer.http =
        Some(HttpRecord { remote_address: Some("203.0.113.7:80".into()), ..HttpRecord::default() });
    scene.fetcher.note_peer(&answer).await;
    assert!(scene.fetcher.admit(&local, ChosenBy::Server).await.is_err());
    assert!(
        scene.fetcher.admit_target().await.unwrap_err().hint.contains("--insecure-allow-http-auth")
    );
}
