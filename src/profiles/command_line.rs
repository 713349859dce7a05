//! A whole command line where a client's settings want only the program, as in `"npx -y server"`.

pub(super) enum CommandLine {
    /// One program, whose path may hold spaces.
    Program,
    Words(Vec<String>),
    /// A path with spaces, or a program and its arguments. Neither exists here.
    Ambiguous,
    /// It has pipes, redirections, assignments or an open quote.
    NeedsShell,
}

pub(super) fn parse(line: &str, os: &str, is_file: impl Fn(&str) -> bool) -> CommandLine {
    if !line.contains(char::is_whitespace) || is_file(line) {
        return CommandLine::Program;
    }
    // On Windows a backslash is part of a path. No client takes `#` for a comment.
    let literal = if os == "windows" { line.replace('\\', r"\\") } else { line.to_owned() };
    let Some(words) = shlex::split(&literal).filter(|_| !line.contains(" #")) else {
        return CommandLine::NeedsShell;
    };
    let Some((program, arguments)) = words.split_first() else { return CommandLine::Program };
    if program.contains('=') || words.iter().any(|word| is_shell_syntax(word)) {
        return CommandLine::NeedsShell;
    }
    let ends_with_the_first_word = !program.contains(['/', '\\'])
        || line.trim_start().starts_with(['"', '\''])
        || arguments.first().is_none_or(|next| next.starts_with('-'))
        || is_file(program);
    if ends_with_the_first_word { CommandLine::Words(words) } else { CommandLine::Ambiguous }
}

/// A word with a space was quoted, and is some other program's to interpret.
fn is_shell_syntax(word: &str) -> bool {
    let is_operator = ["&", "&&", "|", "||"].contains(&word)
        || word.trim_start_matches(['1', '2', '&']).starts_with(['<', '>'])
        || word.ends_with(';');
    !word.contains(' ') && (is_operator || word.contains("$(") || word.contains('`'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str, os: &str) -> String {
        match parse(line, os, |path| ["/opt/My App/srv", "/usr/bin/node"].contains(&path)) {
            CommandLine::Program => "program".to_owned(),
            CommandLine::Words(words) => words.join("|"),
            CommandLine::Ambiguous => "ambiguous".to_owned(),
            CommandLine::NeedsShell => "shell".to_owned(),
        }
    }

    #[test]
    fn a_line_is_split_only_where_it_cannot_be_one_path() {
        for (line, expected) in [
            ("npx  -y 'a b' https://a.example/?a=1&b=2", "npx|-y|a b|https://a.example/?a=1&b=2"),
            ("/usr/bin/node server.js", "/usr/bin/node|server.js"),
            ("./not-built --stdio", "./not-built|--stdio"),
            ("sh -c 'cd a && node b;'", "sh|-c|cd a && node b;"),
            ("/opt/My App/srv", "program"),
            ("/opt/Other App/srv", "ambiguous"),
            ("cd a && node b", "shell"),
            ("DEBUG=1 node b", "shell"),
            ("node b 2>log", "shell"),
            ("node 'b", "shell"),
        ] {
            assert_eq!(parsed(line, "linux"), expected, "{line}");
        }
        assert_eq!(parsed(r#""C:\A B\n.exe" C:\s.js"#, "windows"), r"C:\A B\n.exe|C:\s.js");
        assert_eq!(parsed(r"C:\A B\n.exe", "windows"), "ambiguous");
    }
}
