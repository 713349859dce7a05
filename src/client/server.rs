use std::{borrow::Cow, fmt, path::PathBuf, sync::Arc, time::SystemTime};

use percent_encoding::percent_decode_str;
use url::Url;

use super::{
    Credentials, Error, PulledImage, Secret, http::Network, redact::Redactor, sandbox::Protected,
};
use crate::{
    base::{escape, possible_secrets, secrets, windows, words},
    image::PinnedImage,
    model::{InvalidTarget, Target, target},
    package::{AttestedPackage, variables::loading_code},
    store::Installed,
};

/// How to reach a server, secrets included. [`Server::target`] is its public name.
#[derive(Clone)]
pub struct Server {
    pub(crate) address: Address,
    pub(crate) credentials: Credentials,
    pub(crate) network: Network,
    /// Variables for a child process, beyond the minimal ones.
    pub(crate) variables: Vec<(String, Secret)>,
    pub(crate) folder: Option<PathBuf>,
    /// What a sandbox must not let it write to, besides our own stores and settings.
    pub(crate) protected: Vec<Protected>,
    /// The package whose entry point the command starts.
    pub(crate) package: Option<Arc<Installed>>,
    /// What a run records of that package.
    pub(crate) attested_package: Option<AttestedPackage>,
    /// The image that the command's first word names.
    pub(crate) image: Option<PulledImage>,
}

#[derive(Clone)]
pub(crate) enum Address {
    Url(Url),
    Command(Vec<String>),
}

impl Server {
    /// The server at an `http` or `https` URL.
    pub fn http(url: &str) -> Result<Self, InvalidTarget> {
        target::parse_url(url).map(|url| Self::at(Address::Url(url)))
    }

    /// The server that a command starts. No shell is involved.
    pub fn stdio<W: Into<String>>(words: impl IntoIterator<Item = W>) -> Self {
        Self::at(Address::Command(words.into_iter().map(Into::into).collect()))
    }

    /// The entry point of an installed package, with these arguments. Its files are hashed again
    /// before each start.
    pub fn package<W: Into<String>>(
        installed: impl Into<Arc<Installed>>,
        arguments: impl IntoIterator<Item = W>,
    ) -> Self {
        let installed = installed.into();
        let words =
            installed.start.words.iter().cloned().chain(arguments.into_iter().map(Into::into));
        let server = Self::stdio(words);
        let attested_package =
            Some(AttestedPackage::new(installed.lock().clone(), SystemTime::now()));
        Self { package: Some(installed), attested_package, ..server }
    }

    /// A container of this image. Any arguments take the place of the image's own command.
    pub fn image<W: Into<String>>(
        pulled: PulledImage,
        arguments: impl IntoIterator<Item = W>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into);
        let server = Self::stdio([pulled.image.reference()].into_iter().chain(arguments));
        Self { image: Some(pulled), ..server }
    }

    /// What a run records of the server's image.
    pub(crate) fn attested_image(&self) -> Option<PinnedImage> {
        let Address::Command(words) = &self.address else { return None };
        let image = self.image.as_ref()?.image.clone();
        let (arguments, _) = secrets::mask_words(&words[1..]);
        Some(PinnedImage { arguments, variables: loading_code(self.exposed_variables()), ..image })
    }

    /// What a run will record of the server's package, to add its provenance or advisories to. Its
    /// lock is always the installed one.
    pub fn attested_package_mut(&mut self) -> Option<&mut AttestedPackage> {
        self.attested_package.as_mut()
    }

    fn at(address: Address) -> Self {
        Self {
            address,
            credentials: Credentials::default(),
            network: Network::default(),
            variables: Vec::new(),
            folder: None,
            protected: Vec::new(),
            package: None,
            attested_package: None,
            image: None,
        }
    }

    /// Signs in with these. They go to the server's origin only.
    #[must_use]
    pub fn credentials(self, credentials: Credentials) -> Self {
        Self { credentials, ..self }
    }

    /// Gives a stdio server this variable. It otherwise gets only what a program needs to start.
    #[must_use]
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<Secret>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Trusts the certificates of a PEM file, beside the system's.
    pub fn trust_pem(mut self, pem: &str) -> Result<Self, Error> {
        self.network.trust_pem(pem).map_err(Error::Settings)?;
        Ok(self)
    }

    /// The server's canonical name, free of secrets.
    pub fn target(&self) -> Target {
        match (&self.address, &self.package, &self.image) {
            (_, Some(installed), _) => Target::package(&installed.lock().spec()),
            (.., Some(pulled)) => Target::image(&pulled.image),
            (Address::Url(url), ..) => Target::from_url(url),
            (Address::Command(words), ..) => Target::stdio(words),
        }
    }

    pub(crate) fn exposed_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.expose()))
    }

    /// The value that a child gets for a variable that was given.
    pub(crate) fn variable_named(&self, name: &str) -> Option<&str> {
        let is_named = |own: &str| windows::is_same_variable(std::env::consts::OS, own, name);
        self.variables.iter().rfind(|(own, _)| is_named(own)).map(|(_, value)| value.expose())
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        match &self.address {
            Address::Url(url) => Some(url),
            Address::Command(_) => None,
        }
    }

    /// Drops a user and password that the URL holds.
    #[cfg(feature = "cli")]
    pub(crate) fn forget_user(&mut self) {
        if let Address::Url(url) = &mut self.address {
            _ = (url.set_username(""), url.set_password(None));
        }
    }

    /// The naming rules are frozen, so a secret that they miss can only be pointed out.
    pub(crate) fn warn_of_secrets_in_name(&self) {
        let Target { command, endpoint, .. } = self.target();
        let (_, names) = possible_secrets::mask_words(&command.unwrap_or_else(|| vec![endpoint]));
        if !names.is_empty() {
            let names = words::first_of(names.iter().map(|name| escape::quote(name)), 5);
            tracing::warn!(
                "The value of {names} is part of the target's name, and so of every report and statement. If it is a secret, pass it in a header or a variable."
            );
        }
    }

    /// Tells the redactor each secret in the address and the variables.
    pub(super) fn register_secrets(&self, redactor: &Redactor) {
        redactor.set_public_name(&self.target().endpoint);
        let mut words: Vec<String> =
            self.variables.iter().map(|(_, value)| value.expose().to_owned()).collect();
        for (name, value) in &self.variables {
            // Only variables get the `_PASS` rule: on a command line it would match `--two-pass`.
            if secrets::is_secret_name(name) || name.to_ascii_uppercase().ends_with("_PASS") {
                redactor.add_secret(value.expose());
            } else if secrets::looks_generated(value.expose()) {
                redactor.add_possible_secret(value.expose());
            }
        }
        match &self.address {
            Address::Command(command) => words.extend(command.iter().cloned()),
            Address::Url(url) => {
                words.push(url.to_string());
                secret_parameters(url).for_each(|(_, value)| redactor.add_secret(&value));
            }
        }
        for secret in secrets::mask_words(&words).1 {
            // What follows a header's scheme, and a URL's password as the server will use it.
            if let Some((_, last)) = secret.rsplit_once(' ')
                && secrets::looks_generated(last)
            {
                redactor.add_secret(last);
            }
            redactor.add_secret(&percent_decode_str(&secret).decode_utf8_lossy());
            redactor.add_secret(&secret);
        }
    }
}

pub(super) fn secret_parameters(url: &Url) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    url.query_pairs().filter(|(name, value)| secrets::is_secret_pair(name, value))
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.target().endpoint).finish()
    }
}
