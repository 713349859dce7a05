//! Finding out which eras a server speaks.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{connector::Connector, request::Reply, session::Session, stdio::Shutdown};
use crate::{
    base::escape,
    model::{
        Blocked, Era, Exchange, FailureKind, Label, Layer,
        connection::{ProcessEnd, SessionRecord},
        exchange::code,
        upstream,
    },
};

/// How long a child may say nothing about `server/discover` before we ask whether it is awake.
const SHORT_SILENCE: Duration = Duration::from_secs(2);

pub(crate) struct Opened {
    pub(crate) session: Arc<Session>,
    pub(crate) opening: Arc<Exchange>,
}

impl Opened {
    fn new(session: Session, reply: Reply) -> Self {
        Self { session: Arc::new(session), opening: reply.exchange }
    }

    pub(crate) fn record(&self) -> SessionRecord {
        let session = &self.session;
        SessionRecord {
            era: session.era,
            revision: session.revision(),
            opened_by: self.opening.number,
            http_sse: session.is_http_sse(),
        }
    }
}

/// Opens a session in each era that the server speaks and the plan allows, newest first.
pub(crate) async fn open_sessions(connector: &Arc<Connector>) -> Result<Vec<Opened>, Blocked> {
    let plan = &connector.plan;
    let is_allowed = |era: &Era| connector.pinned_era().is_none_or(|pinned| pinned == *era);
    let mut opened = Vec::new();
    let mut refusals: Vec<Arc<Exchange>> = Vec::new();
    for era in [Era::Stateless, Era::Handshake].into_iter().filter(is_allowed) {
        if plan.skip_era_check && !opened.is_empty() {
            break;
        }
        let mut session = Session::new(connector, era).map_err(|it| not_started(it, connector))?;
        let reply = match era {
            Era::Stateless => match discover(&session).await {
                (_, Woken::Yes) if session.is_open() => {
                    session.close(Shutdown::Discard).await;
                    session =
                        Session::new(connector, era).map_err(|it| not_started(it, connector))?;
                    session.open(Label::Discover).await
                }
                (reply, _) => reply,
            },
            // A process that was silent for the whole start-up time does not get it a second time.
            Era::Handshake
                if refusals.iter().any(|refusal| timed_out_starting(refusal, connector)) =>
            {
                let patience = connector.timeout().min(connector.startup_timeout());
                session.open_within(Label::Initialize, patience).await
            }
            Era::Handshake => session.open(Label::Initialize).await,
        };
        if session.is_open() {
            opened.push(Opened::new(session, reply));
            continue;
        }
        session.close(Shutdown::Discard).await;
        // A 429 does not say that the era is not spoken, and leaving it out would hide its catalog.
        if reply.exchange.status() == Some(429) {
            return Err(diagnose(&reply.exchange, connector));
        }
        let is_unreachable = reply.exchange.could_not_connect();
        refusals.push(reply.exchange);
        if is_unreachable {
            break;
        }
    }
    let Some(last) = refusals.last().filter(|_| opened.is_empty()) else { return Ok(opened) };
    if last.era == Some(Era::Handshake)
        && matches!(last.status(), Some(400 | 404 | 405))
        && let Some(session) = Session::over_http_sse(connector).await
    {
        let reply = session.open(Label::Initialize).await;
        if !session.is_open() {
            return Err(diagnose(&reply.exchange, connector));
        }
        return Ok(vec![Opened::new(session, reply)]);
    }
    let unauthorized = refusals.iter().find(|refusal| refusal.is_refusal());
    Err(diagnose(unauthorized.unwrap_or(last), connector))
}

fn timed_out_starting(exchange: &Exchange, connector: &Connector) -> bool {
    exchange.failure_kind() == Some(FailureKind::Timeout) && connector.server.url().is_none()
}

/// Whether the process was also sent an `initialize`.
enum Woken {
    No,
    Yes,
}

/// A silent child is either still starting or ignores what it does not know. Every server answers
/// `initialize` somehow, so that answer tells the two apart without a long wait.
async fn discover(session: &Session) -> (Reply, Woken) {
    let mut discovering = pin!(session.open(Label::Discover));
    if session.is_streamable_http() {
        return (discovering.await, Woken::No);
    }
    if let Ok(reply) = timeout(SHORT_SILENCE, &mut discovering).await {
        return (reply, Woken::No);
    }
    let woken = tokio::select! {
        biased;
        reply = &mut discovering => return (reply, Woken::Yes),
        woken = session.wake() => woken,
    };
    // Only a stateless server knows this error, so its answer is still to come.
    if woken.is_some_and(|reply| reply.exchange.error_code() == Some(code::UNSUPPORTED_VERSION)) {
        return (discovering.await, Woken::Yes);
    }
    if let Ok(reply) = timeout(SHORT_SILENCE, &mut discovering).await {
        return (reply, Woken::Yes);
    }
    // Ending the process fails the request, which records it.
    (tokio::join!(discovering, session.close(Shutdown::Discard)).0, Woken::Yes)
}

fn not_started(error: String, connector: &Connector) -> Blocked {
    let hint = match connector.server.package {
        Some(_) => {
            "If a file of the store was changed, find out by what before you run `mcpvouch store prune`."
        }
        None if connector.server.image.is_some() => "Correct that, and run again.",
        None => "Check the command: it follows --, word by word, and no shell runs it.",
    };
    Blocked::new(
        Layer::Process,
        format!("the server did not start: {}", escape::line(&error)),
        hint,
    )
}

/// Names the layer at which the last attempt to open a session failed.
pub(crate) fn diagnose(exchange: &Exchange, connector: &Connector) -> Blocked {
    let seen =
        format!("{} got {}", exchange.method().unwrap_or("the request"), exchange.describe());
    let is_stdio = connector.server.url().is_none();
    let (layer, hint) = match (exchange.failure_kind(), exchange.status()) {
        (Some(FailureKind::Closed | FailureKind::NotSent), _) if is_stdio => {
            return died(connector);
        }
        (Some(FailureKind::Dns), _) => {
            (Layer::Dns, "Check the host's spelling, and that this machine can resolve it.")
        }
        (Some(FailureKind::Connect), _) => {
            (Layer::Tcp, "Check that the server is running on that port, and any proxy variables.")
        }
        (Some(FailureKind::Tls), _) => {
            (Layer::Tls, "Check the certificate and the scheme. For a private CA, pass --ca-file.")
        }
        (Some(FailureKind::Timeout), _) if is_stdio => return stayed_silent(&seen, connector),
        (Some(FailureKind::Timeout), _) => (
            Layer::Readiness,
            "The server accepts connections but does not answer. Read its log, or raise --timeout.",
        ),
        (_, Some(401 | 403)) => return connector.authorizer.refusal(exchange),
        _ if exchange.is_transient_error() => {
            (Layer::Readiness, "The server is not ready or is overloaded. Try again when it is.")
        }
        (Some(FailureKind::Refused | FailureKind::Closed), _) | (_, Some(300..))
            if exchange.error_code().is_none() =>
        {
            (Layer::Http, "Check the URL's scheme and path: MCP endpoints usually end in /mcp.")
        }
        _ => (
            Layer::Initialize,
            "It answered neither server/discover nor initialize as MCP asks. Check that this is an MCP server.",
        ),
    };
    Blocked::new(layer, seen, hint)
}

fn stayed_silent(seen: &str, connector: &Connector) -> Blocked {
    let processes = connector.launch_record().processes;
    let mut tails = processes.iter().map(|process| process.stderr_tail.as_str());
    let stderr = tails.rfind(|tail| !tail.is_empty()).unwrap_or_default();
    let hint = if upstream::is_unreachable(stderr) {
        "It could not reach its upstream. Run it where it can; behind a proxy, pass --stdio-env HTTPS_PROXY."
    } else if stderr.is_empty() {
        "Check that the command speaks MCP on stdio, or raise --startup-timeout."
    } else {
        "Mend what its stderr reports, and check that the command speaks MCP on stdio. If it is only slow, raise --startup-timeout."
    };
    Blocked::new(Layer::Readiness, format!("{seen}{}", last_words(stderr)), hint)
}

/// A sentence to append with the last lines of stderr, each once. Empty when they say nothing.
fn last_words(stderr: &str) -> String {
    // The frames of a stack trace would crowd out the message above them.
    let says_something =
        |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("at ");
    let mut seen = HashSet::new();
    let lines = stderr.lines().rev().map(str::trim).filter(says_something);
    let mut lines: Vec<&str> = lines.filter(|line| seen.insert(*line)).take(6).collect();
    lines.reverse();
    match lines[..] {
        [] => String::new(),
        _ => format!(". Its stderr: {}", escape::line(&lines.join(" | "))),
    }
}

fn died(connector: &Connector) -> Blocked {
    let process = connector.launch_record().processes.pop().unwrap_or_default();
    let status = match process.ending {
        Some(ProcessEnd::Died { status }) => format!(" ({status})"),
        _ => String::new(),
    };
    let said = last_words(&process.stderr_tail);
    let withheld = connector.server.package.as_ref().map_or(&[][..], |it| it.withheld_scripts());
    // The one that its last words name is the likeliest.
    let wanting =
        withheld.iter().find(|name| process.stderr_tail.contains(*name)).or(withheld.first());
    let for_want = wanting.map(|name| format!("The install script of {name} was not run. If the server needs it, and you trust it, add --allow-scripts {name}."));
    Blocked::new(
        Layer::Process,
        format!("the server ended before it answered{status}{said}"),
        if let Some(hint) = &for_want {
            hint
        } else if connector.server.image.is_some() {
            "The image must serve MCP on stdin and stdout. Give it arguments after --, variables with --stdio-env NAME, and folders with --sandbox-share PATH or --sandbox-write DIR."
        } else if connector.plan.containment.sandbox {
            "The sandbox is read-only, has no network, and hides the home folder and /tmp: share the server's files and interpreter with --sandbox-share PATH, and give it what else it needs with --sandbox-write DIR or --allow-egress HOST."
        } else {
            "Check the command. It gets only a minimal environment: pass what else it needs with --stdio-env NAME or --stdio-set NAME=VALUE."
        },
    )
}
