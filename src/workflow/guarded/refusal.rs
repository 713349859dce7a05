//! Telling an editor why its server was not started. It shows the error that answers its opening
//! request, where it would hide what is on standard error.

use std::{
    io::{self, BufRead, IsTerminal, Read},
    sync::mpsc,
    time::Duration,
};

use serde_json::Value;

use crate::{
    base::limits, client::relay::write_line, guard::error_response, model::exchange::code,
};

const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) fn tell_client(reason: &str) {
    if io::stdin().is_terminal() {
        return;
    }
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lock().take(limits::MESSAGE_BYTES as u64).lines();
        lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    // A client follows a failed `server/discover` with `initialize`, so more than one may come.
    while let Ok(line) = lines.recv_timeout(PATIENCE) {
        let request: Value = serde_json::from_str(&line).unwrap_or_default();
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
            continue;
        };
        let answer = error_response(&id.to_string(), code::INTERNAL_ERROR, reason);
        if write_line(io::stdout(), answer).is_err() || method != "server/discover" {
            return;
        }
    }
}
