//! Why an exchange was made. A probe sets the label, and a check finds the exchange by it.

use serde::{Deserialize, Serialize};

macro_rules! labels {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Serialized, by convention, as the id of the check that reads the exchange.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum Label {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
            /// From another version's evidence. No check reads it, and it is written back as it came.
            #[serde(untagged)]
            Unknown(String),
        }

        impl AsRef<str> for Label {
            fn as_ref(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown(name) => name,
                }
            }
        }
    };
}

labels! {
    FirstContact = "discovery.first_contact",
    ResourceMetadata = "discovery.prm",
    ServerMetadata = "discovery.as",
    Registration = "auth.registration",
    Token = "auth.token",
    TokenAccepted = "auth.token.accepted",
    GarbageToken = "auth.rejects_garbage",
    UnauthenticatedTools = "auth.unauthenticated_tools",
    Discover = "handshake.stateless",
    Initialize = "handshake.initialize",
    HttpSse = "handshake.http_sse",
    /// An `initialize` that tells a slow stdio server from one that ignores `server/discover`.
    Wake = "handshake.wake",
    Ping = "protocol.ping",
    /// A list request that stands in for `ping`, where that is not answered.
    Control = "protocol.control",
    IdEcho = "protocol.id_echo",
    UnknownMethod = "protocol.unknown_method",
    InvalidParams = "protocol.invalid_params",
    UnknownTool = "protocol.unknown_tool",
    UnknownResource = "protocol.unknown_resource",
    MalformedJson = "protocol.malformed_json",
    NotificationAck = "protocol.notification_ack",
    AcceptHeader = "protocol.accept_header",
    GetStream = "protocol.get_stream",
    BogusSession = "protocol.bogus_session",
    MissingSession = "protocol.missing_session",
    VersionHeader = "protocol.version_header",
    RoutingHeaders = "protocol.routing_headers",
    Origin = "protocol.origin",
    ListTools = "catalog.tools.list",
    ListResources = "catalog.resources.list",
    ListTemplates = "catalog.resources.templates",
    ListPrompts = "catalog.prompts.list",
    ListSkills = "catalog.skills.list",
    /// The opening of a client that declares every capability, and then its lists.
    OpenAsCapable = "catalog.capable_client",
    ListAsCapable = "catalog.capable_client.list",
    ListAfterCalls = "catalog.consistent",
    PromptBody = "catalog.contents.prompt",
    AppPage = "catalog.contents.app",
    /// The second listing, which shows whether the order is stable.
    RelistTools = "catalog.tools.order",
    Call = "execution.tools",
    IncompleteCall = "execution.validation",
    Read = "execution.resources",
    Prompt = "execution.prompts",
    IncompletePrompt = "execution.prompts.validation",
    Completion = "execution.completion",
    Liveness = "execution.liveness",
    IdleLatency = "performance.ping",
    Repeat = "performance.tools",
    Burst = "performance.concurrency",
    /// The burst's request again, alone, after part of the burst was turned away.
    AfterBurst = "performance.concurrency.after",
    Refresh = "resilience.token_refresh",
    RefreshAccepted = "resilience.token_refresh.accepted",
    SessionEnd = "resilience.session_end",
    SessionReinit = "resilience.session_reinit",
    SessionReopen = "resilience.session_reopen",
    FreshConnection = "resilience.stateless",
    FirstConnection = "resilience.stateless_control",
    ClientCall = "client.call",
    Initialized = "client.initialized",
    AnswerToServer = "client.answer",
    Resume = "client.resume",
    /// A request whose stream ended with no response, and that was then sent again.
    BrokeOff = "client.broke_off",
    /// An attempt that was sent again, so that a check sees only the one that counts.
    Retried = "client.retried",
    SignInAgain = "client.sign_in",
    SessionCheck = "client.session_check",
    Reopen = "client.reopen",
    Cancel = "client.cancel",
    Close = "client.close",
    WellKnown = "discover",
}

#[cfg(test)]
mod tests {
    use crate::{checks::fixture::Fixture, model::Evidence};

    #[test]
    fn evidence_with_an_unknown_label_is_written_back_unchanged() {
        let known =
            String::from_utf8(Fixture::stdio().speaking("2025-11-25").0.to_bytes()).unwrap();
        let later = known.replace("handshake.initialize", "handshake.later");
        assert_ne!(later, known);
        assert_eq!(Evidence::parse(later.as_bytes()).unwrap().to_bytes(), later.as_bytes());
    }
}
