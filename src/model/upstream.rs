//! Errors in which a server says that it could not reach a service that it depends on.
//!
//! The words are the server's own claim. They may turn blame into "could not be told", and never
//! into a pass.

use std::sync::LazyLock;

use regex::Regex;

/// A Python traceback names its cause at the end, so both ends of a long text are read.
const SCANNED_BYTES: usize = 8 << 10;

/// What resolvers, sockets, HTTP clients and database drivers say. A bare "timeout" or
/// "connection" is not here: either may be the name of an argument.
const WORDINGS: &[&str] = &[
    // Name resolution.
    r"\b(?:ENOTFOUND|EAI_AGAIN|EAI_NONAME|EAI_FAIL|gaierror|NameResolutionError)\b",
    r"getaddrinfo|name or service not known|nodename nor servname|no such host",
    r"failure in name resolution|name resolution fail|no address associated with hostname",
    r"(?:cannot|could not|couldn't|unable to|failed to) (?:dns )?resolve (?:the )?(?:host|address|dns)",
    r"failed to lookup address|\bdns (?:error|(?:lookup|resolution) fail)|server misbehaving",
    r"(?:host|address|name|request) could not be resolved",
    r"(?:UnknownHost|UnresolvedAddress)Exception",
    // Sockets.
    r"\bE(?:CONNREFUSED|CONNRESET|CONNABORTED|TIMEDOUT|HOSTUNREACH|NETUNREACH|NETDOWN)\b",
    r"connection (?:was )?(?:refused|reset by peer|timed out)|actively refused it",
    r"(?:network|host) is (?:unreachable|down)|no route to host|socket hang up",
    r"\bdial (?:tcp|udp)|i/o timeout|tls handshake timeout|tcp connect error|connect call failed",
    r"\b(?:Connect|NoRouteToHost|SocketTimeout|Http(?:Connect)?Timeout|ConnectTimeout)Exception\b",
    // HTTP clients.
    r"\bfetch failed|TypeError: failed to fetch|\bnetwork error\b|\bconnection (?:error|issue)\b",
    r"\bUND_ERR_(?:CONNECT_TIMEOUT|HEADERS_TIMEOUT|SOCKET)\b",
    r"\bERR_(?:NAME_NOT_RESOLVED|INTERNET_DISCONNECTED|CONNECTION_(?:REFUSED|TIMED_OUT))\b",
    r"\b(?:API|Endpoint|New)?Connect(?:ion)?(?:Refused|Timeout)?Error\b|\b(?:Connect|Read)Timeout:",
    r"max retries exceeded with url|all connection attempts failed|error sending request for url",
    r"\b(?:connect|read|request|operation) timed out|timeout of \d+ ?ms exceeded",
    r"context deadline exceeded|client\.timeout exceeded|aborted due to timeout",
    r"(?:cannot|can't|could not|couldn't|unable to|failed to) (?:connect to|reach) ",
    r"(?:cannot|could not|unable to|failed to) establish (?:a )?(?:new )?connection",
    r"\b(?:502 bad gateway|503 service unavailable|504 gateway time-?out)",
    // Databases.
    r"could not translate host name|communications link failure|ServerSelection(?:Timeout)?Error",
    r"server selection timed out|unable to retrieve routing information",
    r"\b(?:database|upstream)(?: server)? is (?:down|unavailable|unreachable|not reachable)",
];

/// Whether the text of an error says that an upstream did not resolve, refused the connection or
/// did not answer.
pub(crate) fn is_unreachable(error_text: &str) -> bool {
    static ANY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!("(?i-u){}", WORDINGS.join("|"))).expect("the patterns are fixed")
    });
    let head = error_text.floor_char_boundary(SCANNED_BYTES);
    let tail = error_text.ceil_char_boundary(error_text.len().saturating_sub(SCANNED_BYTES));
    ANY.is_match(&error_text[..head]) || (tail > 0 && ANY.is_match(&error_text[tail..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_languages_words_for_an_unreachable_upstream_are_known() {
        for text in [
            "TypeError: fetch failed",
            "getaddrinfo EAI_AGAIN api.example",
            "connect ECONNREFUSED 127.0.0.1:5432",
            "timeout of 5000ms exceeded",
            "[Errno -3] Temporary failure in name resolution",
            "HTTPSConnectionPool(host='api.example', port=443): Max retries exceeded with url: /",
            "httpx.ConnectError: All connection attempts failed",
            "Couldn't connect to db.example:7687 (resolved to ())",
            "Get \"https://api.example/v2\": dial tcp: lookup api.example: no such host",
            "context deadline exceeded",
            "Failed to fetch https://api.example/ due to a connection issue",
            "error sending request for url (https://api.example/): dns error",
            "java.net.UnknownHostException: api.example",
            "java.net.ConnectException",
            "The database is down.",
        ] {
            assert!(is_unreachable(text), "{text}");
        }
    }

    #[test]
    fn a_servers_own_fault_or_a_refused_argument_is_not_one() {
        for text in [
            "",
            "Cannot read properties of undefined (reading 'fetch')",
            "Invalid arguments: timeout must be a number",
            "'connection' is a required property",
            "ENOENT: no such file or directory",
            "Failed to fetch the issue: 404 Not Found",
            "Could not resolve reference 'main'",
            "database is locked",
            "401 Unauthorized",
        ] {
            assert!(!is_unreachable(text), "{text}");
        }
    }

    #[test]
    fn the_end_of_a_long_traceback_is_read() {
        let frames = "é".repeat(3 * SCANNED_BYTES);
        assert!(is_unreachable(&format!("x{frames} socket.gaierror")));
        assert!(!is_unreachable(&format!("x{frames} socket.gaierror {frames}")));
    }
}
