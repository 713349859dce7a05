//! The bytes of a hostile answer.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde_json::{Value, json};

use crate::script::Wire;

/// `frame` wraps one whole message for the transport.
pub(crate) fn chunks(
    wire: Wire,
    id: &Value,
    frame: fn(&Value) -> String,
) -> BoxStream<'static, Bytes> {
    let opening = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"a":"#);
    let start = |rest: &[u8]| stream::iter([Bytes::from([opening.as_bytes(), rest].concat())]);
    let forever = |chunk: Bytes, pause: u64| {
        stream::repeat(chunk).then(move |chunk| async move {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            chunk
        })
    };
    match wire {
        Wire::Drip => start(b"").chain(forever(" ".into(), 50)).boxed(),
        Wire::EndlessLine => start(b"\"").chain(forever("a".repeat(1 << 20).into(), 0)).boxed(),
        Wire::EndlessStream => {
            let params = json!({"level": "info", "data": "a".repeat(4096)});
            let note =
                json!({"jsonrpc": "2.0", "method": "notifications/message", "params": params});
            forever(frame(&note).repeat(16).into(), 0).boxed()
        }
        Wire::DeepJson => {
            start(format!("{}{}}}}}\n", "[".repeat(100_000), "]".repeat(100_000)).as_bytes())
                .boxed()
        }
        Wire::InvalidUtf8 => start(b"\"\xff\xfe\"}}\n").boxed(),
        Wire::BrokenStream => stream::iter([": open\n\n".into()]).boxed(),
        Wire::CompressedBomb => stream::iter([gzip_of_spaces()]).boxed(),
        Wire::DieMidReply => {
            start(b"").chain(forever("".into(), 100).map(|_| std::process::exit(1))).boxed()
        }
    }
}

/// One deflate block with fixed codes: a space, then "repeat the last byte 258 times" over and over.
fn gzip_of_spaces() -> Bytes {
    let bits = format!("110{}{}", "01010000", "1100010100000".repeat(9));
    let byte = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | (bit - b'0'));
    let deflate: Vec<u8> = bits.as_bytes().chunks_exact(8).map(byte).collect();
    let header = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
    // Eight repeats fill exactly thirteen bytes.
    [&header, &deflate[..2], &deflate[2..15].repeat(1 << 20)].concat().into()
}
