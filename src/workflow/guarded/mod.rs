//! `run`: one session between the client on our standard streams and an approved server.

mod audit;
mod refusal;

use std::{
    collections::HashSet,
    io,
    sync::{Arc, Mutex},
};

pub(crate) use audit::AuditLog;
pub(crate) use refusal::tell_client;
use serde_json::json;

use crate::{
    base::{digest::Digest, escape, sync::lock, words},
    client::{
        connector::Connector,
        egress,
        recorder::Recorder,
        relay::{End, Listener, Relay},
    },
    guard::{CallEnd, Event, Guard, Reason},
    probe::Run,
    verify::Verified,
};

/// A server that misbehaves in ever new ways is warned of this many times.
const MOST_WARNINGS: usize = 200;

/// Where a session's events go.
struct Journal {
    audit: AuditLog,
    /// A client lists again and again, and each thing is worth one warning.
    warned: Mutex<HashSet<Digest>>,
    show_stderr: fn(&str),
}

/// Starts or reaches the server, if it is the approved one, and relays until the session ends.
/// After an `Err` the client has not been read from.
pub(crate) async fn relay(
    verified: Verified,
    guard: Guard,
    run: Run,
    audit: AuditLog,
    show_stderr: fn(&str),
) -> anyhow::Result<End> {
    verified.approves(&run.server)?;
    audit.verified(verified.statement())?;
    drop(verified);
    let journal = Arc::new(Journal { audit, warned: Mutex::default(), show_stderr });
    let guard = guard.started_with(run.server.start_paths());
    let connector = Connector::new(run.server, run.plan, Recorder::without_history(), run.throttle);
    let proxy = egress::start(&connector).await?;
    if let Some(proxy) = &proxy {
        let (journal, recorder) = (Arc::clone(&journal), Arc::clone(&connector.recorder));
        proxy.on_refusal(move |host, port| {
            let host = recorder.redactor.text(host);
            if journal.warn(format!("the server may not reach {}:{port}", escape::line(&host))) {
                _ = journal
                    .audit
                    .write(json!({"event": "egress_refused", "host": host, "port": port}));
            }
        });
    }
    let end = Relay::new(guard, journal.clone()).run(&connector).await?;
    let withheld_scripts = connector.server.package.iter().flat_map(|it| it.withheld_scripts());
    if matches!(end, End::Failed(_)) && withheld_scripts.clone().next().is_some() {
        let names = words::first_of(withheld_scripts.collect::<Vec<_>>().iter(), 5);
        tracing::info!(
            "The approval lets no install script run for {names}, which the server may need."
        );
    }
    _ = journal.audit.ended(&end);
    Ok(end)
}

impl Journal {
    /// Returns whether it was worth saying.
    fn warn(&self, warning: String) -> bool {
        let mut warned = lock(&self.warned);
        let is_new = warned.len() < MOST_WARNINGS && warned.insert(Digest::of(&warning));
        if is_new {
            tracing::warn!("{warning}");
        }
        is_new
    }
}

impl Listener for Journal {
    fn event(&self, event: &Event) -> io::Result<()> {
        match event {
            Event::Unapproved { reason: Reason::Policy, .. } => {}
            Event::Unapproved { kind, name, reason, withheld, advice } => {
                let what = match kind.as_str() {
                    kind if kind == name => format!("the text of the server's {kind}"),
                    kind => format!("the {kind} {}", escape::quote(name)),
                };
                let fate = if *withheld { "is withheld" } else { "is passed on all the same" };
                let advice = advice
                    .as_ref()
                    .map(|it| format!("; to allow such a change, approve with {it}"));
                self.warn(format!("{what} {reason}, and {fate}{}", advice.unwrap_or_default()));
            }
            Event::Dropped { why } => {
                self.warn(format!("a line of the server's was dropped, since {why}"));
            }
            Event::Call { tool, outcome: CallEnd::Refused, .. } => {
                self.warn(format!("a call of {} was refused", escape::quote(tool)));
            }
            Event::Call { .. } => {}
        }
        self.audit.event(event)
    }

    fn server_said(&self, text: &str) {
        (self.show_stderr)(&format!("{}\n", escape::lines(text)));
    }
}
