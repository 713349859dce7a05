use std::{env::consts::ARCH, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// What an image runs on, in the words of the OCI specification, such as `linux/arm64`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Platform {
    /// Such as `linux`.
    pub os: String,
    /// Such as `amd64`.
    pub architecture: String,
    /// Such as `v7`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

/// Text that names no platform.
#[derive(Debug, thiserror::Error)]
#[error("a platform is OS/ARCHITECTURE or OS/ARCHITECTURE/VARIANT, such as linux/arm64")]
#[non_exhaustive]
pub struct InvalidPlatform;

impl Platform {
    /// Linux on this machine's processor, which is also what an engine runs on macOS and Windows.
    pub fn host() -> Self {
        Self { os: "linux".into(), architecture: oci_architecture(ARCH).into(), variant: None }
    }

    /// Whether an image built for `built` is what was asked for. With no variant, any will do.
    #[cfg(any(feature = "client", test))]
    pub(crate) fn accepts(&self, built: &Self) -> bool {
        (&self.os, &self.architecture) == (&built.os, &built.architecture)
            && (self.variant.is_none() || self.level() == built.level())
    }

    /// It is shown, and is handed to an engine, so it must be plain words.
    pub(crate) fn is_well_formed(&self) -> bool {
        let is_word = |part: &String| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
        };
        let variant = self.variant.iter().filter(|it| !it.is_empty());
        [&self.os, &self.architecture].into_iter().chain(variant).all(is_word)
    }

    /// The variant, unless it is the one that goes without saying.
    pub(crate) fn level(&self) -> Option<&str> {
        let is_usual = |variant: &&str| {
            matches!(
                (self.architecture.as_str(), *variant),
                ("arm64", "v8") | ("amd64", "v1") | (_, "")
            )
        };
        self.variant.as_deref().filter(|variant| !is_usual(variant))
    }
}

fn oci_architecture(name: &str) -> &str {
    match name {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "powerpc64" => "ppc64le",
        other => other,
    }
}

impl FromStr for Platform {
    type Err = InvalidPlatform;

    fn from_str(text: &str) -> Result<Self, InvalidPlatform> {
        let text = text.trim().to_ascii_lowercase();
        let mut parts = text.splitn(3, '/');
        let platform = Self {
            os: parts.next().unwrap_or_default().into(),
            architecture: oci_architecture(parts.next().unwrap_or_default()).into(),
            variant: parts.next().map(str::to_owned),
        };
        Some(platform).filter(Self::is_well_formed).ok_or(InvalidPlatform)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)?;
        self.level().map_or(Ok(()), |variant| write!(f, "/{variant}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_is_read_as_engines_and_uname_spell_it() {
        let platform = |text: &str| text.parse::<Platform>().unwrap();
        assert_eq!(platform("Linux/x86_64").to_string(), "linux/amd64");
        assert!(platform("linux/arm64/v8").accepts(&platform("linux/aarch64")));
        assert!(platform("linux/arm").accepts(&platform("linux/arm/v7")));
        assert!(!platform("linux/arm/v6").accepts(&platform("linux/arm/v7")));
        for wrong in ["linux", "linux/", "linux/arm/v7/x", "linux/--privileged"] {
            assert!(wrong.parse::<Platform>().is_err(), "{wrong}");
        }
    }
}
