use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// One stage of a run, in the order in which they happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Phase {
    /// Address, connection and TLS, or starting the process.
    Net,
    /// How the server says that a client should sign in.
    Discovery,
    /// Signing in.
    Auth,
    /// Which protocol revisions it speaks.
    Handshake,
    /// How it answers odd and wrong requests.
    Protocol,
    /// What it offers.
    Catalog,
    /// Calling tools, reading resources and rendering prompts.
    Execution,
    /// Latency and a bounded burst.
    Performance,
    /// Ended sessions, fresh connections and shutting down.
    Resilience,
}

impl Phase {
    /// Every phase, in order.
    pub const ALL: &'static [Self] = &[
        Self::Net,
        Self::Discovery,
        Self::Auth,
        Self::Handshake,
        Self::Protocol,
        Self::Catalog,
        Self::Execution,
        Self::Performance,
        Self::Resilience,
    ];

    /// The name used in flags and files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Net => "net",
            Self::Discovery => "discovery",
            Self::Auth => "auth",
            Self::Handshake => "handshake",
            Self::Protocol => "protocol",
            Self::Catalog => "catalog",
            Self::Execution => "execution",
            Self::Performance => "performance",
            Self::Resilience => "resilience",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Text that names no phase.
#[derive(Debug, thiserror::Error)]
#[error("the phases are {}", crate::base::words::first_of(Phase::ALL.iter(), usize::MAX))]
#[non_exhaustive]
pub struct InvalidPhase;

impl FromStr for Phase {
    type Err = InvalidPhase;

    fn from_str(text: &str) -> Result<Self, InvalidPhase> {
        let known = Self::ALL.iter().find(|phase| phase.name().eq_ignore_ascii_case(text.trim()));
        known.copied().ok_or(InvalidPhase)
    }
}

/// The two generations of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Era {
    /// From 2026-07-28: every request carries its own metadata.
    Stateless,
    /// 2024-11-05 to 2025-11-25: `initialize` opens a session.
    Handshake,
}

impl Era {
    /// From here on, a request over HTTP names its revision in `MCP-Protocol-Version`.
    pub(crate) const FIRST_REVISION_WITH_HEADER: &str = "2025-06-18";

    /// The revisions that we speak, newest first.
    pub(crate) fn revisions(self) -> &'static [&'static str] {
        match self {
            Self::Stateless => &["2026-07-28"],
            Self::Handshake => &["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"],
        }
    }

    pub(crate) fn newest_revision(self) -> &'static str {
        self.revisions()[0]
    }

    pub(crate) fn from_revision(revision: &str) -> Option<Self> {
        [Self::Stateless, Self::Handshake]
            .into_iter()
            .find(|era| era.revisions().contains(&revision))
    }
}

impl fmt::Display for Era {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stateless => "stateless era",
            Self::Handshake => "handshake era",
        })
    }
}
