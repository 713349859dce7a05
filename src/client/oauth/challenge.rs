//! Reading `WWW-Authenticate`.

use http_auth::ChallengeParser;

use crate::model::{auth::Challenge, exchange::Exchange};

/// The challenges of a refusal, each header up to its first syntax error.
pub(crate) fn of(exchange: &Exchange) -> Challenge {
    let headers = exchange.http.iter().flat_map(|http| &http.response_headers);
    parse(
        headers
            .filter(|(name, _)| name.eq_ignore_ascii_case("www-authenticate"))
            .map(|(_, value)| value.as_str()),
    )
}

fn parse<'h>(headers: impl Iterator<Item = &'h str>) -> Challenge {
    let mut found = Challenge::default();
    for challenge in headers.flat_map(|header| ChallengeParser::new(header).map_while(Result::ok)) {
        found.schemes.push(challenge.scheme.to_ascii_lowercase());
        if !challenge.scheme.eq_ignore_ascii_case("bearer") {
            continue;
        }
        for (name, value) in &challenge.params {
            let slot = match name.to_ascii_lowercase().as_str() {
                "resource_metadata" => &mut found.resource_metadata,
                "scope" => &mut found.scope,
                "error" => &mut found.error,
                _ => continue,
            };
            slot.get_or_insert_with(|| value.to_unescaped());
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_found_among_others() {
        let headers = [
            r#"Basic realm="a, scope=\"no\"""#,
            r#"DPoP scope="no", bearer Scope="a b", error=insufficient_scope, resource_metadata="https://mcp.example/m""#,
        ];
        let found = parse(headers.into_iter());
        assert_eq!(found.schemes, ["basic", "dpop", "bearer"]);
        assert_eq!(found.scope.as_deref(), Some("a b"));
        assert_eq!(found.error.as_deref(), Some("insufficient_scope"));
        assert_eq!(found.resource_metadata.as_deref(), Some("https://mcp.example/m"));
        assert_eq!(parse(["Bearer"].into_iter()).schemes, ["bearer"]);
        assert_eq!(parse(["=,\""].into_iter()), Challenge::default());
    }
}
