//! How a server answers odd and wrong requests, and the form of all its answers.

mod http;
mod input;
mod requests;
mod responses;
#[cfg(test)]
mod tests;

use super::{Check, EvidenceView, Outcome, unanswered};
use crate::model::{Era, Exchange, FailureKind, Label, Status, connection::SessionRecord};

pub(super) const CHECKS: &[Check] = &[
    requests::PING,
    responses::ID_ECHO,
    requests::UNKNOWN_METHOD,
    requests::INVALID_PARAMS,
    requests::UNKNOWN_TOOL,
    requests::UNKNOWN_RESOURCE,
    responses::RESULT_SHAPE,
    responses::PAGINATION,
    input::MRTR,
    responses::EXTENSIONS,
    http::MALFORMED_JSON,
    http::CONTENT_TYPE,
    http::NOTIFICATION_ACK,
    http::ACCEPT_HEADER,
    http::GET_STREAM,
    http::BOGUS_SESSION,
    http::MISSING_SESSION,
    http::VERSION_HEADER,
    http::ROUTING_HEADERS,
    http::ORIGIN,
    http::REDIRECT,
];

/// Judges a probe, unless what happened to it says nothing of the server's grasp of the protocol.
pub(super) fn judged(
    evidence: &EvidenceView<'_>,
    probe: &Exchange,
    judge: impl FnOnce(&Exchange) -> Outcome,
) -> Outcome {
    use FailureKind::{Closed, Timeout};

    let was_the_servers_doing = match (probe.status(), probe.failure_kind()) {
        // Here a 403 is the right answer, not a matter of signing in.
        (Some(403), _) if probe.label == Label::Origin => return judge(probe).cite(probe),
        (Some(403), _) if is_to_be_refused(&probe.label) => {
            let got = probe.describe();
            return Outcome::skip(format!("It was refused before the server judged it: {got}."))
                .cite(probe);
        }
        (Some(401 | 403), _) => false,
        _ if !probe.says_nothing() => return judge(probe).cite(probe),
        (_, Some(Closed)) => evidence.is_http(),
        (status, failure) => status == Some(500) || failure == Some(Timeout),
    };
    // Some rules fail a crash or a silence. That stands, though a worse fault may lie behind it.
    match was_the_servers_doing.then(|| judge(probe)).filter(|it| it.status == Status::Fail) {
        Some(failure) => Outcome { undetermined: true, ..failure }.cite(probe),
        None => unanswered::undetermined("The probe", probe),
    }
}

/// Whether a gateway that refuses the probe has done what the check asks of the server.
fn is_to_be_refused(label: &Label) -> bool {
    !matches!(
        label,
        Label::Ping
            | Label::IdEcho
            | Label::NotificationAck
            | Label::GetStream
            | Label::SessionReinit
            | Label::SessionReopen
    )
}

/// Judges the probe that has this label in each era, and keeps the worse outcome.
fn probed(
    evidence: &EvidenceView<'_>,
    label: Label,
    if_not_sent: &str,
    judge: impl Fn(&Exchange) -> Outcome,
) -> Outcome {
    evidence.per_era(|session| match evidence.labelled_in(session.era, label.clone()).next_back() {
        Some(probe) => judged(evidence, probe, &judge),
        None => for_want_of_a_control(evidence, session, &label)
            .unwrap_or_else(|| Outcome::skip(if_not_sent)),
    })
}

/// Some probes alter a request that is known to work. Where none worked, they apply and are not sent.
fn for_want_of_a_control(
    evidence: &EvidenceView<'_>,
    session: &SessionRecord,
    label: &Label,
) -> Option<Outcome> {
    let is_streamable = evidence.is_http() && !session.http_sse;
    let applies = match label {
        Label::IdEcho => true,
        Label::Origin => evidence.is_http(),
        Label::BogusSession | Label::MissingSession => {
            evidence.exchange(session.opened_by)?.response_header("mcp-session-id").is_some()
        }
        Label::VersionHeader => {
            is_streamable && session.revision.as_str() >= Era::FIRST_REVISION_WITH_HEADER
        }
        _ => false,
    };
    let controls = [Label::Ping, Label::Control].map(|it| evidence.labelled_in(session.era, it));
    let last = controls.into_iter().flatten().next_back().filter(|last| last.result().is_none())?;
    let what = "The probe was not sent, since the ordinary request that it alters";
    applies.then(|| unanswered::undetermined(what, last))
}

/// What was sent in an era, from the request that opened it.
fn conversation<'f>(
    evidence: &'f EvidenceView<'_>,
    session: &'f SessionRecord,
) -> impl Iterator<Item = &'f Exchange> + Clone {
    evidence.all().filter(|exchange| {
        exchange.era == Some(session.era) && exchange.number >= session.opened_by
    })
}
