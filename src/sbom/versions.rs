//! How dpkg, RPM and apk order versions. Each gives `None` when either text is no version.

use std::{cmp::Ordering, sync::LazyLock};

use regex::Regex;

/// Digits, in the order of their value however many they are.
type Number<'v> = (usize, &'v str);

fn number(digits: &str) -> Number<'_> {
    let digits = digits.trim_start_matches('0');
    (digits.len(), digits)
}

/// Takes the leading characters of a kind off the text.
fn take<'v>(text: &mut &'v str, is_kind: impl Fn(char) -> bool) -> &'v str {
    let (taken, rest) = text.split_at(text.find(|c| !is_kind(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

/// `[EPOCH:]VERSION[-RELEASE]`.
fn parts(text: &str) -> Option<(Number<'_>, &str, &str)> {
    let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
    let (version, release) = rest.rsplit_once('-').unwrap_or((rest, ""));
    let is_sound = epoch.bytes().all(|it| it.is_ascii_digit())
        && version.starts_with(|c: char| c.is_ascii_alphanumeric())
        && rest.bytes().all(|it| it.is_ascii_alphanumeric() || b".+-~:^_".contains(&it));
    is_sound.then(|| (number(epoch), version, release))
}

fn by_parts(a: &str, b: &str, compare: fn(&str, &str) -> Ordering) -> Option<Ordering> {
    let (a, b) = (parts(a)?, parts(b)?);
    Some(a.0.cmp(&b.0).then_with(|| compare(a.1, b.1)).then_with(|| compare(a.2, b.2)))
}

pub(super) fn debian(a: &str, b: &str) -> Option<Ordering> {
    // A tilde comes before the end, then come letters, and then all else.
    fn next<'v>(text: &mut &'v str) -> (Vec<i32>, Number<'v>) {
        let weight = |byte: u8| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => i32::from(byte),
            _ => i32::from(byte) + 256,
        };
        let weights = take(text, |c| !c.is_ascii_digit()).bytes().map(weight).chain([0]).collect();
        (weights, number(take(text, |c| c.is_ascii_digit())))
    }
    by_parts(a, b, |mut a, mut b| {
        let mut order = Ordering::Equal;
        while order.is_eq() && !(a.is_empty() && b.is_empty()) {
            order = next(&mut a).cmp(&next(&mut b));
        }
        order
    })
}

pub(super) fn rpm(a: &str, b: &str) -> Option<Ordering> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Token<'v> {
        Tilde,
        End,
        Caret,
        Letters(&'v str),
        Number(Number<'v>),
    }
    fn tokens(mut text: &str) -> Vec<Token<'_>> {
        let mut tokens = Vec::new();
        while let Some(first) = text.chars().next() {
            if first.is_ascii_digit() {
                tokens.push(Token::Number(number(take(&mut text, |c| c.is_ascii_digit()))));
            } else if first.is_ascii_alphabetic() {
                tokens.push(Token::Letters(take(&mut text, |c| c.is_ascii_alphabetic())));
            } else {
                tokens.extend((first == '~').then_some(Token::Tilde));
                tokens.extend((first == '^').then_some(Token::Caret));
                text = &text[first.len_utf8()..];
            }
        }
        tokens.push(Token::End);
        tokens
    }
    by_parts(a, b, |a, b| tokens(a).cmp(&tokens(b)))
}

pub(super) fn apk(a: &str, b: &str) -> Option<Ordering> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Token<'v> {
        Before(usize),
        End,
        Revision(Number<'v>),
        Commit(&'v str),
        SuffixNumber(Number<'v>),
        After(usize),
        Letter(&'v str),
        /// After the first, one with a leading zero is a fraction, and is compared as text.
        Fraction(&'v str),
        Number(Number<'v>),
    }
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^([0-9]+)((?:\.[0-9]+)*)([a-z]?)((?:_[a-z]+[0-9]*)*)((?:~[0-9a-f]+)?)((?:-r[0-9]+)?)$";
        Regex::new(pattern).expect("a valid pattern")
    });
    fn tokens(text: &str) -> Option<Vec<Token<'_>>> {
        let (_, [first, others, letter, suffixes, commit, revision]) =
            VERSION.captures(text)?.extract();
        let mut tokens = vec![Token::Number(number(first))];
        tokens.extend(others.split('.').skip(1).map(|it| {
            if it.starts_with('0') { Token::Fraction(it) } else { Token::Number(number(it)) }
        }));
        tokens.extend((!letter.is_empty()).then_some(Token::Letter(letter)));
        for mut suffix in suffixes.split('_').skip(1) {
            let name = take(&mut suffix, |c| c.is_ascii_alphabetic());
            let place = |names: &[&str]| names.iter().position(|it| *it == name);
            let before = place(&["alpha", "beta", "pre", "rc"]).map(Token::Before);
            tokens.push(before.or(place(&["cvs", "svn", "git", "hg", "p"]).map(Token::After))?);
            tokens.extend((!suffix.is_empty()).then(|| Token::SuffixNumber(number(suffix))));
        }
        tokens.extend(commit.strip_prefix('~').map(Token::Commit));
        tokens.extend(revision.strip_prefix("-r").map(|it| Token::Revision(number(it))));
        tokens.push(Token::End);
        Some(tokens)
    }
    Some(tokens(a)?.cmp(&tokens(b)?))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    type Compare = fn(&str, &str) -> Option<Ordering>;

    #[track_caller]
    fn assert_rising(compare: Compare, versions: &str) {
        let versions: Vec<&str> = versions.split_whitespace().collect();
        for (at, a) in versions.iter().enumerate() {
            for (other, b) in versions.iter().enumerate() {
                assert_eq!(compare(a, b), Some(at.cmp(&other)), "{a} {b}");
            }
        }
        assert_eq!(compare(versions[0], "<unfixed>"), None);
    }

    #[test]
    fn each_package_manager_has_its_own_order() {
        assert_rising(
            debian,
            "1.0~~ 1.0~rc1-9 1.0 1.0-1~deb12u1 1.0-1 1.0-1+deb12u2 1.0-1+deb12u10 1.0a 1.0+dfsg 1.0.1 1:0.1",
        );
        assert_rising(
            rpm,
            "1.0~rc1-1 1.0-1.el9 0:1.0-1.el9_4 1.0-2 1.0^git1-1 1.0a-1 1.0.1-1 1.10-1 1:0.1-1",
        );
        assert_rising(
            apk,
            "1.0_alpha 1.0_rc2 1.0_rc10 1.0 1.0-r2 1.0-r10 1.0_git1 1.0_p1-r0 1.0a 1.0.1 1.05 1.1 1.10",
        );
    }

    #[test]
    #[ignore = "needs scripts/interop"]
    fn dpkg_and_rpm_agree_on_random_versions() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut version = |pieces: &[&str]| {
            let mut part = || {
                (0..random.usize(..4))
                    .map(|_| pieces[random.usize(..pieces.len())])
                    .collect::<String>()
            };
            let (version, release) = (part(), part());
            format!("{}1{version}-1{release}", ["", "", "", "0:", "1:"][random.usize(..5)])
        };
        let pieces = ["0", "1", "10", ".", ".", "a", "B", "+", "~", "^", "_"];
        for _ in 0..200 {
            let (a, b) = (version(&pieces[..9]), version(&pieces[..9]));
            let relation = ["lt", "eq", "gt"][(debian(&a, &b).unwrap() as i8 + 1) as usize];
            let status =
                Command::new("dpkg").args(["--compare-versions", &a, relation, &b]).status();
            assert!(status.unwrap().success(), "{a} {relation} {b}");
        }
        let pairs: Vec<_> = (0..500).map(|_| (version(&pieces), version(&pieces))).collect();
        let asked =
            pairs.iter().map(|(a, b)| format!("--eval=%{{lua:print(rpm.vercmp('{a}', '{b}'))}}"));
        let answers =
            String::from_utf8(Command::new("rpm").args(asked).output().unwrap().stdout).unwrap();
        let ours: Vec<String> =
            pairs.iter().map(|(a, b)| (rpm(a, b).unwrap() as i8).to_string()).collect();
        assert_eq!(answers.lines().collect::<Vec<_>>(), ours);
    }
}
