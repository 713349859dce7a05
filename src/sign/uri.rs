//! The URI of a key that is kept elsewhere. It may hold a PIN, which no message shows.

use std::fmt;

use crate::base::{escape, secrets};

/// RFC 7512 writes no slashes after it.
const PKCS11: &str = "pkcs11";

/// `SCHEME://RESOURCE`.
#[derive(Clone, Copy)]
pub(crate) struct KeyUri<'t> {
    pub(crate) scheme: &'t str,
    separator: &'t str,
    pub(crate) resource: &'t str,
}

impl<'t> KeyUri<'t> {
    /// `None` for a path. A scheme becomes part of a program's name, so it holds no separator; and
    /// a single letter is a drive.
    pub(crate) fn parse(text: &'t str) -> Option<Self> {
        let (scheme, rest) = text.split_once(':')?;
        let is_pkcs11 = scheme.eq_ignore_ascii_case(PKCS11);
        let (separator, resource) = match rest.strip_prefix("//") {
            Some(resource) => ("://", resource),
            None => is_pkcs11.then_some((":", rest))?,
        };
        let is_scheme = scheme.len() > 1
            && scheme.starts_with(|c: char| c.is_ascii_alphanumeric())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
        let scheme = if is_pkcs11 { PKCS11 } else { scheme };
        is_scheme.then_some(Self { scheme, separator, resource })
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_scheme(&self, scheme: &str) -> bool {
        self.scheme == scheme
    }

    /// Each PIN or password in it, as it is written and decoded, the longest first.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let is_secret = |name: &str| {
            let name = name.to_lowercase();
            name.starts_with("pin") || name.ends_with("pin") || secrets::has_secret_ending(&name)
        };
        let pairs = self.resource.split(['?', ';', '&']).filter_map(|it| it.split_once('='));
        // To PKCS#11, a token is a device.
        let pairs = pairs.map(|(name, value)| (name.rsplit('/').next().unwrap_or(name), value));
        let named = pairs.filter(|it| it.0 != "token" && is_secret(it.0)).map(|it| it.1);
        let address = self.resource.split_once("://").map_or(self.resource, |it| it.1);
        let user = address.split(['/', '?', ';']).next().and_then(|it| it.rsplit_once('@'));
        let password = user.and_then(|it| Some(it.0.split_once(':')?.1));
        let decoded =
            |it: &str| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into();
        let written = named.chain(password).filter(|it| !it.is_empty());
        let mut all: Vec<String> = written.flat_map(|it| [it.to_owned(), decoded(it)]).collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.len()));
        all
    }
}

/// The text without these secrets.
pub(crate) fn masked(text: &str, hidden: &[String]) -> String {
    hidden.iter().fold(text.to_owned(), |text, secret| text.replace(secret, secrets::MASK))
}

impl fmt::Display for KeyUri<'_> {
    /// Without the query, where a secret may have any name.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Self { resource: self.resource.split('?').next().unwrap_or_default(), ..*self };
        let resource = masked(path.resource, &path.secrets());
        write!(f, "{}{}{}", self.scheme, self.separator, escape::line(&resource))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_no_uri() {
        for path in ["a:b.key", "C://keys/a", "./a://b", "..://b", "a/b://c", r"a\b://c", "://a"] {
            assert!(KeyUri::parse(path).is_none(), "{path}");
        }
    }

    #[test]
    fn a_uri_is_split_at_its_first_separator_and_shown_without_its_secrets() {
        let uri = KeyUri::parse("my-hsm://https://hsm.example/a?pin-value=1234").unwrap();
        assert_eq!((uri.scheme, uri.resource), ("my-hsm", "https://hsm.example/a?pin-value=1234"));
        assert_eq!(uri.to_string(), "my-hsm://https://hsm.example/a");
        for (written, shown) in [
            ("pkcs11:token=ci;object=k?pin-value=1234", "pkcs11:token=ci;object=k"),
            ("PKCS11:token=ci;PIN-value=12/34;id=1", "pkcs11:token=ci;PIN-value=REDACTED;id=1"),
            ("hsm://slot/pin=1234", "hsm://slot/pin=REDACTED"),
            ("hsm://https://ci:1234@hsm.example/a", "hsm://https://ci:REDACTED@hsm.example/a"),
            ("awskms:///arn:aws:kms:a:1:alias/ci", "awskms:///arn:aws:kms:a:1:alias/ci"),
        ] {
            assert_eq!(KeyUri::parse(written).unwrap().to_string(), shown);
        }
    }
}
