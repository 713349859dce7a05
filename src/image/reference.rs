use std::{fmt, str::FromStr};

use crate::base::{digest::Digest, escape};

/// What marks a command's argument as an image in a registry, where it could also be a file.
pub(crate) const SCHEME: &str = "oci://";
pub(crate) const DOCKER_HUB: &str = "docker.io";

/// An image's name in a registry, with a tag, a digest or both. Short names mean what they do to Docker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageRef {
    pub(crate) registry: String,
    pub(crate) repository: String,
    tag: Option<String>,
    digest: Option<Digest>,
}

/// Text that names no image.
#[derive(Debug, thiserror::Error)]
#[error("not an image's name ({0}); write one such as registry.example/team/server:1.2")]
pub struct InvalidImageRef(String);

impl InvalidImageRef {
    pub(super) fn new(why: &str) -> Self {
        Self(why.to_owned())
    }
}

impl ImageRef {
    /// `None` for an argument without [`SCHEME`].
    #[cfg(feature = "cli")]
    pub(crate) fn from_argument(word: &std::ffi::OsStr) -> Result<Option<Self>, InvalidImageRef> {
        word.to_str().filter(|it| without_scheme(it).is_some()).map(str::parse).transpose()
    }

    /// The registry and the repository.
    pub fn name(&self) -> String {
        format!("{}/{}", self.registry, self.repository)
    }

    /// The digest that it names, which outranks its tag.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    /// The same repository's manifest of this digest.
    #[must_use]
    pub fn at(&self, digest: Digest) -> Self {
        Self { tag: None, digest: Some(digest), ..self.clone() }
    }

    #[cfg(feature = "client")]
    pub(crate) fn tag(&self) -> &str {
        self.tag.as_deref().unwrap_or("latest")
    }
}

fn without_scheme(text: &str) -> Option<&str> {
    let (start, rest) = text.split_at_checked(SCHEME.len())?;
    start.eq_ignore_ascii_case(SCHEME).then_some(rest)
}

impl FromStr for ImageRef {
    type Err = InvalidImageRef;

    fn from_str(text: &str) -> Result<Self, InvalidImageRef> {
        let invalid = InvalidImageRef::new;
        let text = text.trim();
        let text = without_scheme(text).unwrap_or(text);
        if text.contains("://") {
            return Err(invalid("it is a URL"));
        }
        let (named, digest) = text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b)));
        // What precedes an @ may be a password, so this comes before anything is quoted.
        let sha256 =
            |digest: &str| digest.to_ascii_lowercase().strip_prefix("sha256:")?.parse().ok();
        let digest = digest
            .map(|it| {
                sha256(it).ok_or_else(|| invalid("only sha256: and 64 hex digits may follow an @"))
            })
            .transpose()?;
        let (name, tag) = match named.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (named, None),
        };
        let (registry, repository) = split_registry(name);
        let faults = [
            (!is_host(&registry), "registry", registry.as_str()),
            (
                repository.len() > 255 || !repository.split('/').all(is_path_part),
                "repository, in lower case",
                name,
            ),
            (!tag.is_none_or(is_tag), "tag", tag.unwrap_or_default()),
        ];
        if let Some((_, what, written)) = faults.into_iter().find(|(is_wrong, ..)| *is_wrong) {
            return Err(invalid(&format!("{} is no {what}", escape::quote(written))));
        }
        Ok(Self { registry, repository, tag: tag.map(str::to_owned), digest })
    }
}

fn split_registry(name: &str) -> (String, String) {
    let (registry, repository) = match name.split_once('/') {
        Some((first, rest))
            if first.contains(['.', ':']) || first.eq_ignore_ascii_case("localhost") =>
        {
            (first.to_ascii_lowercase(), rest)
        }
        _ => (DOCKER_HUB.to_owned(), name),
    };
    match registry.strip_prefix("index.").unwrap_or(&registry) {
        DOCKER_HUB if repository.contains('/') => (DOCKER_HUB.into(), repository.into()),
        DOCKER_HUB => (DOCKER_HUB.into(), format!("library/{repository}")),
        _ => (registry, repository.into()),
    }
}

fn is_host(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c))
        && url::Url::parse(&format!("https://{text}")).is_ok()
}

/// Lower-case words, joined by a dot, one or two underscores, or hyphens.
fn is_path_part(part: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_joint = |it: &str| matches!(it, "." | "_" | "__") || it.chars().all(|c| c == '-');
    part.starts_with(is_letter) && part.ends_with(is_letter) && part.split(is_letter).all(is_joint)
}

fn is_tag(tag: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    tag.len() <= 128
        && tag.starts_with(is_word)
        && tag.chars().all(|c| is_word(c) || ".-".contains(c))
}

impl fmt::Display for ImageRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@sha256:{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_completed_as_docker_does() {
        let digest = format!("@sha256:{}", "a".repeat(64));
        for (written, whole) in [
            ("notes", "docker.io/library/notes".to_owned()),
            ("index.docker.io/notes:1", "docker.io/library/notes:1".to_owned()),
            ("mcp/notes:V1_rc.2\r\n", "docker.io/mcp/notes:V1_rc.2".to_owned()),
            ("OCI://Registry.Example:5000/a/b__c", "registry.example:5000/a/b__c".to_owned()),
            ("localhost/notes", "localhost/notes".to_owned()),
            ("[::1]:5000/notes:1", "[::1]:5000/notes:1".to_owned()),
            (&format!("r.example/a:1{}", digest.to_uppercase()), format!("r.example/a:1{digest}")),
        ] {
            assert_eq!(written.parse::<ImageRef>().unwrap().to_string(), whole);
        }
    }

    #[test]
    fn no_name_can_leave_its_place_in_a_url_or_a_command() {
        for wrong in [
            "",
            "--privileged",
            "-r.example/a",
            "r.example/../v2/a",
            "r.example/a?b",
            "r.example/Notes",
            "r.example/a:",
            "r.example/a:-x",
            "r.example:port/a",
            "r.example/a@sha256:abc",
            "https://r.example/a",
            "me:hunter2@r.example/a",
        ] {
            let error = wrong.parse::<ImageRef>().expect_err(wrong).to_string();
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
