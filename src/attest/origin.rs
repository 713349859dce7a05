//! Where a build ran, as the extensions of its Fulcio certificate say.

use std::fmt;

use sigstore_crypto::FulcioCiClaims;

use super::root;
use crate::base::escape;

const GITHUB: &str = "https://github.com";
/// Also the issuer of its jobs' tokens.
const GITLAB: &str = "https://gitlab.com";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    pub(super) repository: String,
    pub(super) workflow: String,
    pub(super) commit: String,
}

impl Origin {
    /// From a verified certificate. The error says why it names no build that can be believed.
    pub(super) fn certified(
        issuer: &str,
        identity: &str,
        claims: &FulcioCiClaims,
    ) -> Result<Self, String> {
        let (host, before_path) = match issuer {
            GITLAB => (GITLAB, "//"),
            _ if root::is_github(issuer) => (GITHUB, "/"),
            _ => {
                let issuer = escape::quote(issuer);
                return Err(format!("its issuer {issuer} is neither GitHub Actions nor GitLab"));
            }
        };
        let old = &claims.deprecated_github;
        let (repository, config, commit, reference) =
            match (&claims.source_repository_uri, &old.workflow_repository) {
                (Some(repository), _) => (
                    repository.clone(),
                    // The identity may be a reusable workflow, which any repository can call.
                    claims.build_config_uri.as_deref(),
                    &claims.source_repository_digest,
                    &claims.source_repository_ref,
                ),
                // Early certificates have only GitHub's own extensions.
                (None, Some(name)) if host == GITHUB => {
                    (format!("{host}/{name}"), Some(identity), &old.workflow_sha, &old.workflow_ref)
                }
                _ => return Err("its certificate names no repository".to_owned()),
            };
        let path = repository.strip_prefix(host).and_then(|rest| rest.strip_prefix('/'));
        if !path.is_some_and(is_repository_path) {
            let repository = escape::quote(&repository);
            return Err(format!("its issuer cannot vouch for the repository {repository}"));
        }
        let workflow = config
            .and_then(|config| config.strip_prefix(&repository)?.strip_prefix(before_path))
            .and_then(|file| without_ref(file, reference.as_deref()))
            .ok_or("its certificate names no workflow in the repository that was built")?;
        let commit = commit
            .as_ref()
            .filter(|it| matches!(it.len(), 40 | 64) && it.bytes().all(|it| it.is_ascii_hexdigit()))
            .ok_or("its certificate names no commit")?;
        Ok(Self { repository, workflow: workflow.to_owned(), commit: commit.to_ascii_lowercase() })
    }
}

fn is_repository_path(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    let is_name = |name: &str| !matches!(name, "" | "." | "..") && name.bytes().all(is_plain);
    path.contains('/') && path.split('/').all(is_name)
}

/// A file's name and a ref may both hold an `@`, so `release.yml@x.yml` must not be cut short.
fn without_ref<'a>(file: &'a str, reference: Option<&str>) -> Option<&'a str> {
    let at_only_sign = || file.split_once('@').filter(|(_, rest)| !rest.contains('@'));
    reference
        .and_then(|reference| file.strip_suffix(reference)?.strip_suffix('@'))
        .or_else(|| Some(at_only_sign()?.0))
        .filter(|path| !path.is_empty())
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { repository, workflow, commit } = self;
        f.write_str(&escape::line(&format!("{workflow} of {repository} at {commit}")))
    }
}
