//! Carrying bytes between a child and its destination, in bounded memory.

use std::{io, time::Duration};

use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt,
};
use tokio_rustls::rustls::server::Acceptor;
use tokio_util::sync::CancellationToken;

use super::request::Body;

/// How long one side may be silent once the other has closed. While both are open there is no limit.
const HALF_CLOSED_SILENCE: Duration = Duration::from_secs(600);
const CHUNK_LINE_BYTES: u64 = 4096;
const HELLO_BYTES: usize = 128 * 1024;

/// Copies one direction to its end. Both directions share `half_closed`.
pub(super) async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    half_closed: &CancellationToken,
) -> io::Result<()> {
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let silence = async {
            half_closed.cancelled().await;
            tokio::time::sleep(HALF_CLOSED_SILENCE).await;
        };
        let read = tokio::select! {
            biased;
            read = from.read(&mut buffer) => read?,
            () = silence => return Err(io::ErrorKind::TimedOut.into()),
        };
        if read == 0 {
            half_closed.cancel();
            return to.shutdown().await;
        }
        to.write_all(&buffer[..read]).await?;
    }
}

/// Copies a request's body and nothing after it. Chunks are framed anew, without any trailer.
pub(super) async fn copy_body(
    body: Body,
    from: &mut (impl AsyncBufRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    if let Body::Bytes(length) = body {
        return copy_exactly(length, from, to).await;
    }
    loop {
        let line = chunk_line(from).await?;
        let size = line.split(';').next().unwrap_or_default().trim();
        let size = u64::from_str_radix(size, 16).map_err(io::Error::other)?;
        to.write_all(format!("{size:x}\r\n").as_bytes()).await?;
        copy_exactly(size, from, to).await?;
        to.write_all(b"\r\n").await?;
        if size == 0 {
            return Ok(());
        }
        chunk_line(from).await?;
    }
}

async fn chunk_line(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<String> {
    let mut line = String::new();
    from.take(CHUNK_LINE_BYTES).read_line(&mut line).await.map(|_| line)
}

async fn copy_exactly(
    length: u64,
    from: &mut (impl AsyncBufRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    match tokio::io::copy_buf(&mut from.take(length), to).await? == length {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Where a tunnel begins with TLS, reads its hello, and returns those bytes and the name that it
/// asks for. Hosts that share an address are told apart by that name alone.
pub(super) async fn tls_hello(
    from: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<(Vec<u8>, Option<String>)> {
    let (mut hello, mut acceptor) = (Vec::new(), Acceptor::default());
    // Any type of record, so that one of another type cannot hide the hello behind it.
    if !matches!(from.fill_buf().await?.first(), Some(20..=24)) {
        return Ok((hello, None));
    }
    while hello.len() < HELLO_BYTES {
        let arrived = from.fill_buf().await?;
        let read = acceptor.read_tls(&mut &*arrived)?;
        if read == 0 {
            break;
        }
        hello.extend(&arrived[..read]);
        from.consume(read);
        if let Some(accepted) = acceptor.accept().map_err(|(error, _)| io::Error::other(error))? {
            let name = accepted.client_hello().server_name().map(str::to_ascii_lowercase);
            return Ok((hello, name));
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}
