//! How messages are framed.

use std::sync::{Arc, LazyLock};

use tokio::runtime::{Builder, Runtime};

use crate::client::{
    http::{Http, Network},
    recorder::Recorder,
    stdio, streamable,
};

/// `s`: a child's stdout. Else an event stream, which must read the same however it is cut up.
pub fn wire(input: &[u8]) -> bool {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().expect("a runtime"));
    static HTTP: LazyLock<Http> = LazyLock::new(|| {
        let url = "http://mcp.example".parse().expect("a URL");
        Http::new(&Network::default(), &url, None, Arc::new(Recorder::without_history()))
    });
    let Some((&mode, bytes)) = input.split_first() else { return false };
    let answer = RUNTIME.block_on(async {
        if mode == b's' {
            return stdio::replay(bytes).await;
        }
        let cut = |size: usize| bytes.chunks(size).map(<[u8]>::to_vec).collect();
        let whole = streamable::replay(&HTTP, cut(usize::MAX)).await;
        let in_pieces = streamable::replay(&HTTP, cut(usize::from(mode % 7) + 1)).await;
        assert_eq!(whole.as_ref().ok(), in_pieces.as_ref().ok());
        // Lets the tasks that drain a stream end.
        tokio::task::yield_now().await;
        whole
    });
    answer.is_ok()
}
