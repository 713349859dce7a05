//! Commands that fetch a package and run it, such as `npx` and `uvx`, and the package that each names.

use super::{PackageSpec, Registry};

/// A program that fetches a package and runs it.
struct Runner {
    registry: Registry,
    commands: &'static [&'static str],
    /// Flags whose value is the package, so that the first argument is only a program in it.
    package_flags: &'static [&'static str],
    /// Other flags that take a value, separated by spaces.
    value_flags: &'static str,
    /// Flags that change neither which package runs nor where it comes from.
    harmless_flags: &'static str,
    is_exact: fn(&str) -> bool,
}

const RUNNERS: &[Runner] = &[
    Runner {
        registry: Registry::Npm,
        commands: &["npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx"],
        package_flags: &["-p", "--package"],
        value_flags: "--registry --cache --prefix --userconfig --loglevel \
            --node-options -c --call -w --workspace",
        harmless_flags: "-- -y --yes -q --quiet -s --silent --bun --cache --loglevel \
            --prefer-online --prefer-offline --ignore-scripts --ignore-existing",
        is_exact: |package| {
            package.rsplit_once('@').is_some_and(|(_, version)| {
                semver::Version::parse(version.trim_start_matches(['v', '='])).is_ok()
            })
        },
    },
    Runner {
        registry: Registry::Pypi,
        commands: &["uvx", "uv tool run", "pipx run"],
        package_flags: &["--from", "--spec"],
        value_flags: "-p --python -w --with --with-requirements --with-editable -i \
            --index --index-url --default-index --extra-index-url -c --constraints \
            --directory --env-file --cache-dir --exclude-newer --prerelease",
        harmless_flags: "-- -q --quiet -v --verbose -p --python -n --no-cache --cache-dir \
            --isolated --refresh --no-progress --native-tls --system-certs",
        is_exact: |package| {
            package
                .rsplit_once("==")
                .or(package.rsplit_once('@'))
                .is_some_and(|(_, version)| version.trim().parse::<pep440_rs::Version>().is_ok())
        },
    },
];

/// A runner's command, taken apart.
pub(crate) struct Fetch<'w> {
    runner: &'static Runner,
    command: &'static str,
    packages: Vec<&'w str>,
    /// The program, where a flag names the package.
    bin: Option<&'w str>,
    arguments: Vec<&'w str>,
    /// No wrapper and no flag does what a package's name could not say.
    is_plain: bool,
}

/// The same server, as a package.
pub(crate) struct Equivalent<'w> {
    pub(crate) spec: PackageSpec,
    /// What follows the name, such as `@^1` or `==1.0`.
    #[cfg(feature = "cli")]
    pub(crate) range: &'w str,
    pub(crate) bin: Option<&'w str>,
    pub(crate) arguments: Vec<&'w str>,
}

impl<'w> Fetch<'w> {
    /// What a server's command fetches, also from within a shell's script.
    pub(crate) fn of(command: &'w [String]) -> Option<Self> {
        let words = Vec::from_iter(command.iter().map(String::as_str));
        let in_script = || {
            let script = shell_script(&words)?;
            let words = Vec::from_iter(words.iter().flat_map(|word| word.split_whitespace()));
            let fetch = Self::among(&words)?;
            let has_syntax = script.contains(['|', ';', '&', '<', '>', '`', '$', '"', '\'']);
            Some(Self { is_plain: fetch.is_plain && !has_syntax, ..fetch })
        };
        let is_fetched = |it: &Self| it.packages.iter().any(|package| !is_local(package));
        Self::among(&words).or_else(in_script).filter(is_fetched)
    }

    /// The first runner among these words, since it may follow a wrapper such as `env`.
    pub(crate) fn among(words: &[&'w str]) -> Option<Self> {
        words.iter().enumerate().find_map(|(place, word)| {
            let (program, rest) = (program_name(word), &words[place + 1..]);
            let mut commands = RUNNERS
                .iter()
                .flat_map(|runner| runner.commands.iter().map(move |it| (runner, *it)));
            commands.find_map(|(runner, command)| {
                let name = Vec::from_iter(command.split(' '));
                let rest = rest.strip_prefix(&name[1..]).filter(|_| name[0] == program)?;
                let before = &words[..place];
                let is_plain =
                    before.is_empty() || shell_script(before).is_some_and(|it| it.is_empty());
                let fetch = Self {
                    runner,
                    command,
                    packages: Vec::new(),
                    bin: None,
                    arguments: Vec::new(),
                    is_plain,
                };
                Some(fetch.reading(rest))
            })
        })
    }

    fn reading(mut self, words: &[&'w str]) -> Self {
        let is_among = |flags: &str, word: &str| flags.split(' ').any(|flag| flag == word);
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            let (flag, joined) =
                word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            if matches!(word, "--no" | "--no-install" | "--offline") {
                self.packages.clear();
                break;
            } else if self.runner.package_flags.contains(&flag) {
                self.packages.extend(joined.or_else(|| words.next()));
            } else if word.starts_with('-') {
                self.is_plain &= is_among(self.runner.harmless_flags, flag);
                if is_among(self.runner.value_flags, word) {
                    words.next();
                }
            } else {
                if self.packages.is_empty() {
                    self.packages.push(word);
                } else {
                    self.bin = Some(word);
                }
                break;
            }
        }
        self.arguments = words.collect();
        if self.command == "npm exec" && self.arguments.first() == Some(&"--") {
            self.arguments.remove(0);
        }
        self
    }

    /// The packages that it fetches with no exact version.
    pub(crate) fn inexact_packages(&self) -> impl Iterator<Item = &'w str> {
        let is_fixed = |it: &str| (self.runner.is_exact)(it) || is_local(it) || is_commit(it);
        self.packages.iter().copied().filter(move |package| !is_fixed(package))
    }

    pub(crate) fn warning(&self) -> String {
        format!(
            "What `{}` runs is unpinned, even at an exact version: its dependencies can change, \
             and its files are not checked.",
            self.command
        )
    }

    /// `None` where the command says more than that could: extras, a URL, another registry.
    pub(crate) fn equivalent(&self) -> Option<Equivalent<'w>> {
        let (&[package], true) = (&self.packages[..], self.is_plain) else { return None };
        let registry = self.runner.registry;
        let spec = |text: &str| format!("{registry}:{text}").parse::<PackageSpec>().ok();
        let range_at = package.char_indices().skip(1).find(|(_, c)| "@<>=!~".contains(*c));
        let (name, range) = package.split_at(range_at.map_or(package.len(), |(at, _)| at));
        let is_tag = registry == Registry::Npm
            && range.strip_prefix('@').is_some_and(|it| it.starts_with(char::is_alphabetic));
        let spec = match range {
            _ if range.contains([':', '/']) => None,
            _ if is_tag || (self.runner.is_exact)(package) => spec(package),
            _ => spec(name),
        }?;
        let is_named = self.bin.is_none_or(|bin| Registry::Pypi.allows_name(bin));
        is_named.then(|| Equivalent {
            spec,
            #[cfg(feature = "cli")]
            range,
            bin: self.bin,
            arguments: self.arguments.clone(),
        })
    }

    /// The package that can take the place of the command's first words, with the rest as they are.
    #[cfg(feature = "cli")]
    pub(crate) fn replaceable(command: &'w [String]) -> Option<Equivalent<'w>> {
        let same = Self::of(command)?.equivalent()?;
        let words = Vec::from_iter(command.iter().map(String::as_str));
        let runner = words.strip_suffix(&same.arguments[..])?;
        let needs_shell = shell_script(runner).is_some()
            && same.arguments.iter().any(|it| it.contains(['%', '$', '&', '|', '<', '>', '^']));
        (!needs_shell).then_some(same)
    }
}

impl Equivalent<'_> {
    /// Whether the command asks for this release, or for any. A tag other than `latest` and a range
    /// that cannot be read admit none.
    #[cfg(feature = "cli")]
    pub(crate) fn admits(&self, release: &PackageSpec) -> bool {
        let (range, version) = (self.range.trim_start_matches('@'), release.version.as_deref());
        let version = version.unwrap_or_default();
        if ["", "latest", version].contains(&range) {
            return true;
        }
        if release.registry == Registry::Pypi {
            let sign = if self.range.starts_with('@') { "==" } else { "" };
            let wanted = format!("{sign}{range}").parse::<pep440_rs::VersionSpecifiers>().ok();
            return wanted.zip(version.parse().ok()).is_some_and(|(it, one)| it.contains(&one));
        }
        // To npm a bare version is exact, and to the semver crate it is the least.
        let bound = |text: &str| {
            let bare = text.trim_start_matches('v');
            let sign = if bare.starts_with(|c: char| c.is_ascii_digit()) { "=" } else { "" };
            format!("{sign}{bare}")
        };
        range.split("||").any(|either| {
            let bounds = Vec::from_iter(either.split_whitespace().map(bound)).join(",");
            let wanted = semver::VersionReq::parse(&bounds).ok();
            wanted.zip(version.parse().ok()).is_some_and(|(it, one)| it.matches(&one))
        })
    }

    /// Without the arguments, which may be private.
    pub(crate) fn flags(&self) -> String {
        let bin = self.bin.map(|bin| format!(" --bin {bin}")).unwrap_or_default();
        format!("--package {}{bin}", self.spec)
    }

    /// As a shell takes them.
    pub(crate) fn words(&self) -> String {
        match shlex::try_join(self.arguments.iter().copied()) {
            Ok(arguments) if !arguments.is_empty() => format!("{} -- {arguments}", self.flags()),
            _ => self.flags(),
        }
    }
}

/// `npx` for `C:\node\NPX.cmd`.
fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

/// What a shell is told to run.
pub(crate) fn shell_script(words: &[&str]) -> Option<String> {
    const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh"];
    let (program, rest) = words.split_first()?;
    let flag = rest.iter().position(|word| {
        matches!(word.to_lowercase().as_str(), "-c" | "-lc" | "-ec" | "-ic" | "/c" | "-command")
    })?;
    SHELLS.contains(&program_name(program).as_str()).then(|| rest[flag + 1..].join(" "))
}

fn is_local(package: &str) -> bool {
    let is_on_a_drive = package.get(1..3) == Some(":/");
    package.starts_with(['.', '/', '~'])
        || package.starts_with("file:")
        || package.contains('\\')
        || is_on_a_drive
}

fn is_commit(package: &str) -> bool {
    let revision = package.rsplit(['#', '@']).next().unwrap_or_default();
    revision.len() == 40 && revision.chars().all(|c| c.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` for what fetches nothing, and empty for what has no equivalent.
    fn equivalent(line: &str) -> Option<String> {
        let words = shlex::split(line).unwrap();
        Fetch::of(&words).map(|it| it.equivalent().map(|same| same.words()).unwrap_or_default())
    }

    #[test]
    fn a_runner_s_command_is_given_as_a_package() {
        for (line, same) in [
            ("npx -y @a/b@1.2.3 'my files' -p 1", "npm:@a/b@1.2.3 -- 'my files' -p 1"),
            ("cmd /c NPX.cmd -y a@latest 'x y'", "npm:a -- 'x y'"),
            ("sh -c 'bunx --bun a@next x'", "npm:a@next -- x"),
            ("pnpm dlx --package=a@^1 run", "npm:a --bin run"),
            ("npm exec a -- x", "npm:a -- x"),
            ("/usr/bin/uvx -p 3.12 A_b@1.0", "pypi:a-b@1.0"),
            ("uvx --from a>=1 run x", "pypi:a --bin run -- x"),
            ("pipx run --spec a==1.0 run", "pypi:a@1.0 --bin run"),
        ] {
            assert_eq!(equivalent(line), Some(format!("--package {same}")), "{line}");
        }
    }

    #[cfg(feature = "cli")]
    #[test]
    fn a_command_admits_the_releases_that_its_runner_could_fetch() {
        let admits = |line: &str| {
            let words = shlex::split(line).unwrap();
            let same = Fetch::replaceable(&words).unwrap();
            same.admits(&PackageSpec { version: Some("1.2.3".into()), ..same.spec.clone() })
        };
        for asked in ["", "@latest", "@1.2.3", "@^1", "@1.2", "@1.x", "@>=1 <2", "@0.1 || 1"] {
            assert!(admits(&format!("npx '@s/a{asked}'")), "{asked}");
        }
        for asked in ["@1.2.0", "@1.1", "@^2", "@~1.1.0", "@next", "@1.2.3-rc.1"] {
            assert!(!admits(&format!("npx '@s/a{asked}'")), "{asked}");
        }
        for asked in ["", "@latest", "@1.2.3.0", "==1.2.3", ">=1,<2", "==1.*"] {
            assert!(admits(&format!("uvx 'a{asked}'")), "{asked}");
        }
        for asked in ["@1.2", "==1.2.4", "<1", "!=1.2.3"] {
            assert!(!admits(&format!("uvx 'a{asked}'")), "{asked}");
        }
    }

    #[test]
    fn no_package_is_suggested_that_would_be_other_code() {
        for line in [
            "npx --registry https://npm.example a",
            "npx -p a -p b run",
            "npx user/repo",
            "npx a@npm:b",
            "uvx --with b a",
            "uvx a[cli]==1.0",
            "uvx --from git+https://git.example/a a",
            "env UV_INDEX=https://index.example uvx a",
            "docker run image npx a",
            "sh -c 'npx a | tee log'",
        ] {
            assert_eq!(equivalent(line), Some(String::new()), "{line}");
        }
        for line in ["node a.js", "npx ./a", "npx C:/a", "npx --no-install a", "npx", "uv run a"] {
            assert_eq!(equivalent(line), None, "{line}");
        }
    }
}
