//! Reaching an HTTP server: its address, a connection, and TLS.

use super::{Check, EvidenceView, Outcome, Remedy};
use crate::{
    base::{escape, words},
    model::{
        Locality, Phase,
        connection::{Step, TlsRecord},
    },
};

const CERTIFICATE_MARGIN_DAYS: i64 = 14;
const NOT_HTTP: &str = "The server is not reached over HTTP.";

pub(super) const CHECKS: &[Check] = &[
    Check {
        id: "net.scheme",
        phase: Phase::Net,
        title: "The endpoint uses HTTPS",
        rule: "Plain HTTP fails (critical) to a public host, warns to a private one or one whose address is unknown, and is info on loopback.",
        source: "RFC 9110, section 4.2.2; RFC 6750",
        guidance: Some(Remedy {
            advice: "Serve the endpoint over HTTPS, and give clients the https:// URL.",
            meaning: "Anyone on the path can read tokens and tool results, and can rewrite the tool descriptions that a model obeys.",
            steps: &[
                "Give the host a certificate, in the server or in a reverse proxy in front of it.",
                "Change the URL in every client's configuration to `https://`.",
                "Close the plain port, or bind it to 127.0.0.1.",
            ],
        }),
        run: scheme,
    },
    Check {
        id: "net.dns",
        phase: Phase::Net,
        title: "The host has an address",
        rule: "Fails (critical) and blocks the run when the name does not resolve. Skipped behind a proxy, which resolves the name itself.",
        source: "RFC 1034",
        guidance: Some(Remedy {
            advice: "Correct the host name in the URL, or publish an A or AAAA record for it.",
            meaning: "No client that uses this resolver can find the server.",
            steps: &[
                "Compare the host in the URL with the name that was deployed.",
                "For an internal name, join its network or set `HTTPS_PROXY`.",
                "Otherwise add an A, AAAA or CNAME record.",
            ],
        }),
        run: dns,
    },
    Check {
        id: "net.tcp",
        phase: Phase::Net,
        title: "The port accepts a connection",
        rule: "Fails (critical) and blocks the run when no address accepts a connection. Skipped behind a proxy.",
        source: "RFC 9293, section 3.5",
        guidance: Some(Remedy {
            advice: "Start the server, and check its port, the address that it binds and any firewall.",
            meaning: "A refused connection means that nothing listens there. A time-out usually means that a firewall drops the packets.",
            steps: &[
                "Check that the server runs, and that it listens on the port in the URL.",
                "In a container, bind 0.0.0.0 and publish the port.",
                "Allow this machine in the firewall or security group.",
            ],
        }),
        run: tcp,
    },
    Check {
        id: "net.tls",
        phase: Phase::Net,
        title: "The TLS handshake and certificate chain are good",
        rule: "Fails (critical) and blocks the run when the handshake does not complete or the certificate is not trusted for this host.",
        source: "RFC 8446; RFC 5280; RFC 9525",
        guidance: Some(Remedy {
            advice: "Serve a current certificate for this host with its whole chain, or name a private authority with --ca-file.",
            meaning: "Clients cannot tell this server from an impostor, so they refuse to connect.",
            steps: &[
                "Renew the certificate if it has expired, and list the URL's host in its `subjectAltName`.",
                "Serve the intermediate certificates after the server's own.",
                "For a private authority, pass `--ca-file ca.pem`.",
                "If the port does not speak TLS, use an `http://` URL.",
            ],
        }),
        run: tls,
    },
    Check {
        id: "net.tls.version",
        phase: Phase::Net,
        title: "TLS 1.3 is offered",
        rule: "Warns when the server agrees only to TLS 1.2.",
        source: "RFC 9325",
        guidance: Some(Remedy {
            advice: "Enable TLS 1.3 wherever TLS ends.",
            meaning: "TLS 1.2 takes one more round trip on each new connection, and allows weaker ciphers.",
            steps: &[
                "Add TLS 1.3 to the protocols of the server or load balancer; in nginx, `ssl_protocols TLSv1.2 TLSv1.3`.",
            ],
        }),
        run: tls_version,
    },
    Check {
        id: "net.tls.cert",
        phase: Phase::Net,
        title: "The certificate is not about to expire",
        rule: "Warns when the certificate ends within 14 days of the run.",
        source: "RFC 5280, section 4.1.2.5",
        guidance: Some(Remedy {
            advice: "Renew the certificate, and automate its renewal.",
            meaning: "When it expires, every client stops connecting at once.",
            steps: &[
                "Renew the certificate, and reload the server.",
                "If renewal is automatic, look at why it has not run. A certificate that is short-lived by design can be exempted in a policy.",
            ],
        }),
        run: certificate,
    },
];

fn scheme(evidence: &EvidenceView<'_>) -> Outcome {
    let outcome = match (evidence.target.scheme.as_deref(), evidence.locality()) {
        (None, _) => return Outcome::skip(NOT_HTTP),
        (Some("https"), _) => Outcome::pass("The endpoint uses HTTPS."),
        (_, Some(Locality::Loopback)) => {
            Outcome::info("Plain HTTP on loopback, which never leaves this machine.")
        }
        (_, Some(Locality::Private)) => Outcome::warn("Plain HTTP to a private address."),
        (_, Some(Locality::Public)) => Outcome::critical("Plain HTTP to a public address."),
        (_, None) => Outcome::warn("Plain HTTP to a host whose address is unknown."),
    };
    outcome.cite_record("target")
}

fn dns(evidence: &EvidenceView<'_>) -> Outcome {
    step(evidence, evidence.net.dns.as_ref(), "net.dns", "The host has no address", |addresses| {
        let addresses: Vec<String> = addresses.iter().map(ToString::to_string).collect();
        format!("Found {}", addresses.join(", "))
    })
}

fn tcp(evidence: &EvidenceView<'_>) -> Outcome {
    step(evidence, evidence.net.tcp.as_ref(), "net.tcp", "No connection was made", |address| {
        format!("Connected to {address}")
    })
}

fn tls(evidence: &EvidenceView<'_>) -> Outcome {
    if evidence.target.scheme.as_deref() == Some("http") {
        return Outcome::skip("The endpoint does not use TLS.");
    }
    step(evidence, evidence.net.tls.as_ref(), "net.tls", "The TLS handshake failed", |tls| {
        let issuer = tls.issuer.as_deref().map_or("a trusted authority".to_owned(), escape::quote);
        let cipher = tls.cipher.as_deref().unwrap_or("a cipher");
        format!("Verified a certificate from {issuer} and agreed on {}", escape::line(cipher))
    })
}

fn step<T>(
    evidence: &EvidenceView<'_>,
    step: Option<&Step<T>>,
    record: &'static str,
    failure: &str,
    success: impl FnOnce(&T) -> String,
) -> Outcome {
    match (step, &evidence.net.proxy) {
        _ if !evidence.is_http() => Outcome::skip(NOT_HTTP),
        (Some(Step::Done { took_ms, found }), _) => {
            Outcome::pass(format!("{} in {}.", success(found), words::millis(*took_ms)))
                .cite_record(record)
        }
        (Some(Step::Failed { error }), _) => {
            Outcome::critical(format!("{failure}: {}.", escape::line(error))).cite_record(record)
        }
        (None, Some(proxy)) => {
            Outcome::skip(format!("The proxy {} hides this step.", escape::line(proxy)))
        }
        (None, None) => Outcome::skip("An earlier step failed."),
    }
}

fn about_tls(
    evidence: &EvidenceView<'_>,
    judge: impl Fn(&TlsRecord) -> Option<Outcome>,
) -> Outcome {
    match evidence.net.tls.as_ref().and_then(Step::found).and_then(judge) {
        Some(outcome) => outcome.cite_record("net.tls"),
        None => Outcome::skip("No TLS handshake was seen."),
    }
}

fn tls_version(evidence: &EvidenceView<'_>) -> Outcome {
    about_tls(evidence, |tls| match tls.version.as_deref()? {
        "1.2" => Some(Outcome::warn("The server agreed to TLS 1.2 when 1.3 was offered.")),
        version => {
            Some(Outcome::pass(format!("The server agreed to TLS {}.", escape::line(version))))
        }
    })
}

fn certificate(evidence: &EvidenceView<'_>) -> Outcome {
    about_tls(evidence, |tls| {
        let end = tls.not_after?;
        let days = end.duration_since(evidence.started_at).as_hours() / 24;
        let left = words::count(days.try_into().unwrap_or(0), "day");
        let detail =
            format!("The certificate ends on {}, {left} after the run.", end.strftime("%F"));
        Some(if days < CERTIFICATE_MARGIN_DAYS {
            Outcome::warn(detail)
        } else {
            Outcome::pass(detail)
        })
    })
}

#[cfg(test)]
mod tests;
