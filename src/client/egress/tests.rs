use std::{net::SocketAddr, sync::Arc};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, crypto::aws_lc_rs};

use super::{onward::Unopened, request::Head, *};

const ESTABLISHED: &str = "HTTP/1.1 200 Connection established\r\n\r\n";

/// A server that sends back what it was sent.
async fn mirror() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let (mut reader, mut writer) = stream.split();
            _ = tokio::io::copy(&mut reader, &mut writer).await;
        }
    });
    address
}

struct Listening {
    proxy: Proxy,
    port: u16,
}

async fn listening(mode: Mode, onward: Matcher) -> Listening {
    let proxy = Proxy::new(mode, onward);
    Listening { port: proxy.listen().await.unwrap(), proxy }
}

fn direct() -> Matcher {
    Matcher::builder().build()
}

fn only(rule: &str) -> Allowed {
    Allowed::new(&[rule.to_owned()]).unwrap()
}

async fn confining(rule: &str, onward: Matcher) -> Listening {
    listening(Mode::Confine(only(rule)), onward).await
}

impl Listening {
    async fn send(&self, request: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).await.unwrap();
        stream.write_all(request.as_ref()).await.unwrap();
        stream
    }

    fn refused(&self) -> Vec<String> {
        let refused = self.proxy.seen().destinations.into_iter().filter(|seen| seen.refused);
        refused.map(|seen| format!("{}:{}", seen.host, seen.port)).collect()
    }
}

async fn ask(proxy: &Listening, request: impl AsRef<[u8]>) -> String {
    let mut stream = proxy.send(request).await;
    _ = stream.shutdown().await;
    let mut reply = Vec::new();
    // A connection that is cut may be reset.
    _ = stream.read_to_end(&mut reply).await;
    String::from_utf8_lossy(&reply).into_owned()
}

#[tokio::test]
async fn tunnels_and_plain_requests_are_passed_on_and_counted() {
    let (server, proxy) = (mirror().await, listening(Mode::Forward, direct()).await);
    let tunnelled = ask(&proxy, &format!("CONNECT {server} HTTP/1.1\r\n\r\nhello")).await;
    assert_eq!(tunnelled, "HTTP/1.1 200 Connection established\r\n\r\nhello");
    let plain = format!(
        "POST http://{server}/a?b HTTP/1.1\r\nProxy-Connection: keep-alive\r\nContent-Length: 2\r\n\r\nhi"
    );
    assert_eq!(
        ask(&proxy, &plain).await,
        "POST /a?b HTTP/1.1\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
    );
    let seen = &proxy.proxy.seen().destinations[0];
    assert_eq!((seen.host.as_str(), seen.port, seen.requests), ("127.0.0.1", server.port(), 2));
}

#[tokio::test]
async fn the_users_own_proxy_is_chained() {
    let onward = Matcher::builder().all(format!("http://u:p@{}", mirror().await)).build();
    let passed_on =
        ask(&listening(Mode::Forward, onward).await, "CONNECT a.example:443 HTTP/1.1\r\n\r\n")
            .await;
    assert_eq!(
        passed_on,
        "CONNECT a.example:443 HTTP/1.1\r\nProxy-Authorization: Basic dTpw\r\n\r\n"
    );
}

#[tokio::test]
async fn a_refusal_is_recorded_and_nonsense_is_not() {
    let proxy = listening(Mode::Refuse, direct()).await;
    assert!(
        ask(&proxy, "CONNECT A.Example:443 HTTP/1.1\r\n\r\n").await.starts_with("HTTP/1.1 502")
    );
    for nonsense in
        ["GET / HTTP/1.1\r\n\r\n", "GET http://b.example/ HTTP/1.1\r\n", &"x".repeat(100_000)]
    {
        assert!(ask(&proxy, nonsense).await.starts_with("HTTP/1.1 400"));
    }
    let hosts: Vec<String> =
        proxy.proxy.seen().destinations.into_iter().map(|seen| seen.host).collect();
    assert_eq!(hosts, ["a.example"]);
}

#[tokio::test]
async fn only_an_allowed_host_and_port_is_reached_and_each_refusal_is_told() {
    let (server, other) = (mirror().await, mirror().await);
    let proxy = confining(&server.to_string(), direct()).await;
    let told = Arc::new(Mutex::new(Vec::new()));
    let tell = told.clone();
    proxy.proxy.on_refusal(move |host, port| lock(&tell).push(format!("{host}:{port}")));
    let reply = ask(&proxy, format!("CONNECT {server} HTTP/1.1\r\n\r\nhello")).await;
    assert_eq!(reply, format!("{ESTABLISHED}hello"));
    let by_name = format!("localhost:{}", server.port());
    for target in [
        format!("CONNECT {other}"),
        format!("GET http://{server}@{other}/"),
        format!("CONNECT {by_name}"),
    ] {
        let reply = ask(&proxy, format!("{target} HTTP/1.1\r\nHost: {server}\r\n\r\n")).await;
        assert!(reply.starts_with("HTTP/1.1 502"), "{target}: {reply}");
    }
    assert_eq!(*lock(&told), [other.to_string(), other.to_string(), by_name.clone()]);
    assert_eq!(proxy.refused(), [other.to_string(), by_name]);
}

#[tokio::test]
async fn a_name_is_not_followed_to_an_address_that_its_rule_does_not_cover() {
    let request = format!("CONNECT localhost:{} HTTP/1.1\r\n\r\n", mirror().await.port());
    let head = Head::read(request.as_bytes()).await.unwrap();
    let open = async |rule| onward::open(&head, &direct(), Some(&only(rule))).await;
    assert!(matches!(open("*.a.example").await, Err(Unopened::Refused)));
    assert!(open("localhost").await.is_ok());
}

#[tokio::test]
async fn a_confined_plain_request_is_one_request_for_the_host_of_its_url() {
    let server = mirror().await;
    let proxy = confining("127.0.0.1", direct()).await;
    let start = format!("POST http://{server}/ HTTP/1.1\r\nhOst: b.example\r\n");
    let second = "GET http://b.example/ HTTP/1.1\r\n\r\n";
    for (header, body, passed_on) in [
        ("Accept: */*", "", ""),
        ("Content-Length: 2", "hi", "hi"),
        ("Transfer-Encoding: chunked", "2;x\r\nhi\r\n0\r\nA: b\r\n\r\n", "2\r\nhi\r\n0\r\n\r\n"),
    ] {
        assert_eq!(
            ask(&proxy, format!("{start}{header}\r\n\r\n{body}{second}")).await,
            format!(
                "POST / HTTP/1.1\r\nHost: {server}\r\n{header}\r\nConnection: close\r\n\r\n{passed_on}"
            )
        );
    }
    for ambiguous in [
        "Host : b.example",
        "A: b\r\n Host: b.example",
        "A: b\rHost: b.example",
        "Content-Length: 1\r\nContent-Length: 2",
        "Content-Length: +1",
        "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: gzip, chunked",
    ] {
        let reply = ask(&proxy, format!("{start}{ambiguous}\r\n\r\n")).await;
        assert!(reply.starts_with("HTTP/1.1 400"), "{ambiguous}: {reply}");
    }
}

#[tokio::test]
async fn the_users_own_proxy_hears_nothing_after_a_tunnel_that_it_declined() {
    let twice = "CONNECT a.example:443 HTTP/1.1\r\n\r\nCONNECT b.example:443 HTTP/1.1\r\n\r\n";
    for (status, hears_more) in [("407 Sign In", false), ("200 OK", true)] {
        let theirs = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let onward = Matcher::builder().all(format!("http://{}", theirs.local_addr().unwrap()));
        let proxy = confining("a.example", onward.build()).await;
        let answer = format!("HTTP/1.1 {status}\r\n\r\n");
        let hearing = async {
            let (mut stream, mut heard) = (theirs.accept().await.unwrap().0, String::new());
            stream.write_all(answer.as_bytes()).await.unwrap();
            stream.read_to_string(&mut heard).await.map(|_| heard).unwrap()
        };
        let (reply, heard) = tokio::join!(ask(&proxy, twice), hearing);
        assert_eq!((reply, heard.contains("b.example")), (answer, hears_more));
    }
}

fn hello_for(name: &'static str) -> Vec<u8> {
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_root_certificates(RootCertStore::empty()).with_no_client_auth();
    let mut client = ClientConnection::new(config.into(), name.try_into().unwrap()).unwrap();
    let mut hello = Vec::new();
    client.write_tls(&mut hello).unwrap();
    hello
}

#[tokio::test]
async fn tls_for_another_host_at_an_allowed_address_is_cut_off() {
    let port = mirror().await.port();
    let proxy = confining("localhost", direct()).await;
    let connect = format!("CONNECT localhost:{port} HTTP/1.1\r\n\r\n").into_bytes();
    let (own, other) = (hello_for("localhost"), hello_for("b.example"));
    let reply = ask(&proxy, [&connect[..], &own, b"more"].concat()).await;
    assert_eq!(reply, format!("{ESTABLISHED}{}more", String::from_utf8_lossy(&own)));
    let warning = [21, 3, 3, 0, 2, 1, 90];
    for before in [&[][..], &warning] {
        assert_eq!(ask(&proxy, [&connect[..], before, &other].concat()).await, ESTABLISHED);
    }
    assert_eq!(proxy.refused(), [format!("b.example:{port}")]);
}

#[tokio::test]
async fn a_tunnel_outlasts_many_other_requests_and_ends_with_the_proxy() {
    let server = mirror().await;
    let proxy = confining("127.0.0.1", direct()).await;
    let mut tunnel = proxy.send(format!("CONNECT {server} HTTP/1.1\r\n\r\n")).await;
    tunnel.read_exact(&mut [0; ESTABLISHED.len()]).await.unwrap();
    for number in 0..1100 {
        ask(&proxy, format!("CONNECT {number}.b.example:443 HTTP/1.1\r\n\r\n")).await;
    }
    let seen = proxy.proxy.seen();
    assert_eq!((seen.destinations.len(), seen.overflowed), (1000, true));
    tunnel.write_u8(b'x').await.unwrap();
    assert_eq!(tunnel.read_u8().await.unwrap(), b'x');
    drop(proxy);
    assert!(tunnel.read_u8().await.is_err());
}
