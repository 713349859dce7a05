//! A loopback port, with or without TLS.

use std::{
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::{
    Router,
    serve::{Listener, ListenerExt},
};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{self, pki_types::PrivateKeyDer},
    server::TlsStream,
};

use crate::script::Tls;

/// Prints the endpoint's URL, and serves until stdin closes.
pub(crate) async fn serve(router: Router, path: &str, tls: Option<Tls>) {
    let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let acceptor = tls.as_ref().map(acceptor);
    println!(
        "{}://{}{path}",
        if tls.is_some() { "https" } else { "http" },
        tcp.local_addr().unwrap()
    );
    std::thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0);
    });
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    match acceptor {
        Some(acceptor) => {
            let listener =
                TlsListener { tcp, acceptor }.tap_io(|tls| _ = tls.get_ref().0.set_nodelay(true));
            axum::serve(listener, service).await.unwrap();
        }
        None => axum::serve(tcp.tap_io(|tcp| _ = tcp.set_nodelay(true)), service).await.unwrap(),
    }
}

fn acceptor(tls: &Tls) -> TlsAcceptor {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    std::fs::write(&tls.ca_file, authority.pem()).unwrap();

    let names = tls.names.clone().unwrap_or(vec!["127.0.0.1".into(), "localhost".into()]);
    let mut leaf = CertificateParams::new(names).unwrap();
    let day = Duration::from_secs(24 * 60 * 60);
    let start = SystemTime::now() - day * 30;
    leaf.distinguished_name.push(DnType::CommonName, "Test server");
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.not_before = start.into();
    leaf.not_after =
        (start + day * u32::try_from(30 + tls.days_left.unwrap_or(90)).unwrap()).into();
    let key = KeyPair::generate().unwrap();
    let certificate = leaf.signed_by(&key, &authority).unwrap();

    let versions = if tls.only_tls12 { &[&rustls::version::TLS12] } else { rustls::ALL_VERSIONS };
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivateKeyDer::Pkcs8(key.serialize_der().into()),
        )
        .unwrap();
    Arc::new(config).into()
}

struct TlsListener {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (tcp, peer) = Listener::accept(&mut self.tcp).await;
            if let Ok(tls) = self.acceptor.accept(tcp).await {
                return (tls, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
