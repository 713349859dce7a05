//! Reading `WWW-Authenticate`.

use http_auth::{ChallengeParser, ChallengeRef};

use crate::model::{Exchange, auth::Challenge};

/// The challenges of a refusal.
pub(crate) fn from_exchange(exchange: &Exchange) -> Challenge {
    let headers = exchange.http.iter().flat_map(|http| &http.response_headers);
    let challenges = headers.filter(|(name, _)| name.eq_ignore_ascii_case("www-authenticate"));
    parse(challenges.map(|(_, value)| value.as_str()))
}

fn parse<'h>(headers: impl Iterator<Item = &'h str>) -> Challenge {
    let mut found = Challenge::default();
    // RFC 9110 allows other bytes in a quoted string, and the parser does not.
    let headers: Vec<String> =
        headers.map(|header| header.replace(|c: char| !c.is_ascii(), "?")).collect();
    for challenge in headers.iter().flat_map(|header| challenges(header)) {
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

/// The parser stops at another scheme's token68, so it is started again at a later `Bearer`.
fn challenges(header: &str) -> Vec<ChallengeRef<'_>> {
    let read = |text| ChallengeParser::new(text).map_while(Result::ok);
    let mut all: Vec<ChallengeRef<'_>> = read(header).collect();
    let broke_off = ChallengeParser::new(header).any(|challenge| challenge.is_err());
    if broke_off && !all.iter().any(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) {
        let mut rests = header.match_indices(',').map(|(at, _)| header[at + 1..].trim_start());
        let bearer =
            rests.find(|rest| rest.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("bearer")));
        all.extend(bearer.into_iter().flat_map(read));
    }
    all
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

    #[test]
    fn a_token68_or_an_accent_does_not_hide_it() {
        for header in [r#"Negotiate YWJj==, Bearer scope="a""#, r#"Bearer realm="Café", scope="a""#]
        {
            assert_eq!(parse([header].into_iter()).scope.as_deref(), Some("a"), "{header}");
        }
    }
}
