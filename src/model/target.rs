use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    base::{digest::Digest, secrets, words},
    image::PinnedImage,
    package::PackageSpec,
};

/// How a server is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Transport {
    /// Streamable HTTP, or the older HTTP+SSE.
    Http,
    /// A child process.
    Stdio,
    /// No server: a saved catalog. Such a run cannot be attested.
    File,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::variant(self))
    }
}

/// A server's name in reports and statements: canonical, and free of secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Target {
    /// How it is reached.
    pub transport: Transport,
    /// The URL, or the command as one quoted line.
    pub endpoint: String,
    /// The URL's host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The URL's scheme.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheme: Option<String>,
    /// The command's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Vec<String>>,
}

/// Text that names no server.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidTarget(String);

impl Target {
    /// The server at an `http` or `https` URL.
    pub fn http(url: &str) -> Result<Self, InvalidTarget> {
        parse_url(url).map(|url| Self::from_url(&url))
    }

    /// The server that a command starts.
    pub fn stdio<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> Self {
        let words: Vec<String> = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
        let (masked, _) = secrets::mask_words(&words);
        let quoted: Vec<String> = masked.iter().map(|word| quote_word(word)).collect();
        Self { command: Some(masked), ..Self::named(Transport::Stdio, quoted.join(" ")) }
    }

    /// The server that a package is, at any version and with any arguments.
    pub fn package(spec: &PackageSpec) -> Self {
        Self::of_code(format!("{}:{}", spec.registry, spec.name))
    }

    /// The server that an image is, under any tag and with any arguments.
    pub fn image(image: &PinnedImage) -> Self {
        Self::of_code(format!("oci:{}", image.name))
    }

    fn of_code(name: String) -> Self {
        Self { command: Some(vec![name.clone()]), ..Self::named(Transport::Stdio, name) }
    }

    /// The digest that names this target as a statement's first subject.
    pub fn digest(&self) -> Digest {
        descriptor_digest(&self.transport.to_string(), &self.endpoint)
    }

    pub(crate) fn from_url(url: &Url) -> Self {
        let mut url = url.clone();
        // Neither can fail on an http URL.
        _ = url.set_username("");
        _ = url.set_password(None);
        url.set_fragment(None);
        let query = url.query().map(|query| {
            let is_public = |pair: &&str| {
                !url::form_urlencoded::parse(pair.as_bytes())
                    .any(|(name, value)| secrets::is_secret_pair(&name, &value))
            };
            query.split('&').filter(is_public).collect::<Vec<_>>().join("&")
        });
        url.set_query(query.as_deref().filter(|query| !query.is_empty()));
        let (host, scheme) = (url.host_str().map(str::to_owned), Some(url.scheme().to_owned()));
        Self { host, scheme, ..Self::named(Transport::Http, url.into()) }
    }

    pub(crate) fn file(name: &str) -> Self {
        Self::named(Transport::File, name.to_owned())
    }

    fn named(transport: Transport, endpoint: String) -> Self {
        Self { transport, endpoint, host: None, scheme: None, command: None }
    }
}

/// The part of a target that says whether two are the same server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TargetId {
    pub(crate) transport: Transport,
    pub(crate) endpoint: String,
}

impl TargetId {
    pub(crate) fn new(transport: Transport, endpoint: &str) -> Self {
        let url = Target::http(endpoint).ok().filter(|_| transport == Transport::Http);
        Self { transport, endpoint: url.map_or_else(|| endpoint.to_owned(), |url| url.endpoint) }
    }
}

impl From<&Target> for TargetId {
    fn from(target: &Target) -> Self {
        Self::new(target.transport, &target.endpoint)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.endpoint, self.transport)
    }
}

pub(crate) fn descriptor_digest(transport: &str, endpoint: &str) -> Digest {
    Digest::of(format!("{transport}\n{endpoint}"))
}

/// The error does not repeat the text, which may hold a password.
pub(crate) fn parse_url(text: &str) -> Result<Url, InvalidTarget> {
    let problem = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            "it does not start with http:// or https://".to_owned()
        }
        Err(error) => error.to_string(),
    };
    Err(InvalidTarget(format!(
        "the target is not a server's URL ({problem}); give one such as https://mcp.example/mcp"
    )))
}

pub(crate) fn quote_word(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_user_fragment_and_secret_parameters_and_keeps_its_path() {
        let target = Target::http("HTTPS://u:p@MCP.Example:443/Mcp/?a=%20&api%5Fkey=s#f").unwrap();
        assert_eq!(target.endpoint, "https://mcp.example/Mcp/?a=%20");
        assert_eq!(target.digest(), Digest::of("http\nhttps://mcp.example/Mcp/?a=%20"));
        assert!(Target::http("mcp.example:8080/mcp").is_err());
    }

    #[test]
    fn different_commands_never_share_an_endpoint() {
        let endpoint = |words: &[&str]| Target::stdio(words).endpoint;
        assert_eq!(endpoint(&["npx", "-y", "@a/b@1"]), "npx -y @a/b@1");
        assert_eq!(endpoint(&["a b", "", "it's"]), r"'a b' '' 'it'\''s'");
    }
}
