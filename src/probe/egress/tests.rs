use std::net::SocketAddr;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use super::*;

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

async fn forwarding(onward: Matcher) -> Proxy {
    Proxy::listen(ProxyMode::Forward(Box::new(onward))).await.unwrap()
}

async fn ask(proxy: &Proxy, request: &str) -> String {
    let mut stream = TcpStream::connect(proxy.address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn tunnels_and_plain_requests_are_passed_on_and_counted() {
    let (server, proxy) = (mirror().await, forwarding(Matcher::builder().build()).await);
    let tunnelled = ask(&proxy, &format!("CONNECT {server} HTTP/1.1\r\n\r\nhello")).await;
    assert_eq!(tunnelled, "HTTP/1.1 200 Connection established\r\n\r\nhello");
    let plain = format!(
        "POST http://{server}/a?b HTTP/1.1\r\nProxy-Connection: keep-alive\r\nContent-Length: 2\r\n\r\nhi"
    );
    assert_eq!(
        ask(&proxy, &plain).await,
        "POST /a?b HTTP/1.1\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
    );
    let seen = &proxy.seen().destinations[0];
    assert_eq!((seen.host.as_str(), seen.port, seen.requests), ("127.0.0.1", server.port(), 2));
}

#[tokio::test]
async fn the_users_own_proxy_is_chained() {
    let onward = Matcher::builder().all(format!("http://u:p@{}", mirror().await)).build();
    let passed_on = ask(&forwarding(onward).await, "CONNECT a.example:443 HTTP/1.1\r\n\r\n").await;
    assert_eq!(
        passed_on,
        "CONNECT a.example:443 HTTP/1.1\r\nProxy-Authorization: Basic dTpw\r\n\r\n"
    );
}

#[tokio::test]
async fn a_refusal_is_recorded_and_nonsense_is_not() {
    let proxy = Proxy::listen(ProxyMode::Refuse).await.unwrap();
    assert!(
        ask(&proxy, "CONNECT A.Example:443 HTTP/1.1\r\n\r\n").await.starts_with("HTTP/1.1 502")
    );
    for nonsense in
        ["GET / HTTP/1.1\r\n\r\n", "GET http://b.example/ HTTP/1.1\r\n", &"x".repeat(100_000)]
    {
        assert!(ask(&proxy, nonsense).await.starts_with("HTTP/1.1 400"));
    }
    let hosts: Vec<String> = proxy.seen().destinations.into_iter().map(|seen| seen.host).collect();
    assert_eq!(hosts, ["a.example"]);
}
