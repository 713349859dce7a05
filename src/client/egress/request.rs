//! What a child asks of the proxy.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use url::{Position, Url};

const HEAD_BYTES: u64 = 64 * 1024;
const HOST_BYTES: usize = 255;

/// A request up to its blank line.
pub(super) struct Head {
    method: String,
    pub(super) url: Url,
    pub(super) host: String,
    pub(super) port: u16,
    /// The header lines that are meant for the destination, each with its line ending.
    headers: Vec<u8>,
}

/// Where a plain request ends.
#[derive(Clone, Copy)]
pub(super) enum Body {
    Bytes(u64),
    Chunked,
}

impl Head {
    pub(super) async fn read(client: impl AsyncBufRead + Unpin) -> Option<Self> {
        let mut client = client.take(HEAD_BYTES);
        let mut first = String::new();
        client.read_line(&mut first).await.ok()?;
        let mut words = first.split_ascii_whitespace();
        let (method, target) = (words.next()?.to_owned(), words.next()?);
        let scheme = if method == "CONNECT" { "https://" } else { "" };
        let url = Url::parse(&format!("{scheme}{target}")).ok()?;
        let mut headers = Vec::new();
        loop {
            let mut line = Vec::new();
            client.read_until(b'\n', &mut line).await.ok().filter(|read| *read > 0)?;
            let lower = line.to_ascii_lowercase();
            if lower.trim_ascii().is_empty() {
                break;
            }
            if !lower.starts_with(b"proxy-") && !lower.starts_with(b"connection:") {
                headers.extend(line);
            }
        }
        let host = url.host_str().filter(|host| host.len() <= HOST_BYTES)?.to_owned();
        Some(Self { method, host, port: url.port_or_known_default()?, url, headers })
    }

    pub(super) fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    pub(super) fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// Rewrites it so that whoever is next can read it only as one request, for the URL's host.
    /// `None` for one that could be read in two ways.
    pub(super) fn pin(&mut self) -> Option<Body> {
        let is_token = |text: &[u8]| {
            let fits =
                |byte: &u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte);
            !text.is_empty() && text.iter().all(fits)
        };
        let host = match self.is_tunnel() {
            true => &self.authority(),
            false => &self.url[Position::BeforeHost..Position::AfterPort],
        };
        let (mut pinned, mut body) = (format!("Host: {host}\r\n").into_bytes(), None);
        for line in self.headers.split_inclusive(|byte| *byte == b'\n') {
            let line = line.trim_ascii_end();
            let (name, value) = line.split_at(line.iter().position(|byte| *byte == b':')?);
            let value = value[1..].trim_ascii();
            if !is_token(name) || line.iter().any(|byte| b"\r\0".contains(byte)) {
                return None;
            }
            let framing = match &name.to_ascii_lowercase()[..] {
                b"host" => continue,
                b"content-length" if value.iter().all(u8::is_ascii_digit) => {
                    Some(Body::Bytes(str::from_utf8(value).ok()?.parse().ok()?))
                }
                b"transfer-encoding" if value.eq_ignore_ascii_case(b"chunked") => {
                    Some(Body::Chunked)
                }
                b"content-length" | b"transfer-encoding" => return None,
                _ => None,
            };
            if framing.is_some_and(|framing| body.replace(framing).is_some()) {
                return None;
            }
            pinned.extend([line, b"\r\n"].concat());
        }
        self.headers = pinned;
        // A lenient proxy would take `connect` for a tunnel, and its body for the tunnel's contents.
        let is_disguised = !self.is_tunnel() && self.method.eq_ignore_ascii_case("CONNECT");
        (is_token(self.method.as_bytes()) && !is_disguised).then(|| body.unwrap_or(Body::Bytes(0)))
    }

    /// As the destination is to read it.
    pub(super) fn for_destination(&self) -> Vec<u8> {
        self.written(&self.url[Position::BeforePath..Position::AfterQuery], None)
    }

    /// As another proxy is to read it.
    pub(super) fn for_proxy(&self, credentials: Option<&[u8]>) -> Vec<u8> {
        match self.is_tunnel() {
            true => self.written(&self.authority(), credentials),
            false => self.written(self.url.as_str(), credentials),
        }
    }

    fn written(&self, target: &str, credentials: Option<&[u8]>) -> Vec<u8> {
        let mut head = format!("{} {target} HTTP/1.1\r\n", self.method).into_bytes();
        head.extend(&self.headers);
        if let Some(credentials) = credentials {
            head.extend([b"Proxy-Authorization: ", credentials, b"\r\n"].concat());
        }
        // One request a connection, so that a second one, to another host, is seen too.
        head.extend(if self.is_tunnel() { "\r\n" } else { "Connection: close\r\n\r\n" }.bytes());
        head
    }
}
