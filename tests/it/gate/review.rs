//! The one review that `diff`, `approve`, `watch`, `check --baseline` and `fleet` show.

use std::process::Command;

use super::{pinning::rich, *};
use crate::support::{installed, project};

#[test]
fn every_command_shows_the_same_review() {
    let ci = Pipeline::of(TestServer::stdio(describing("Returns the notes.")));
    let command = json!(ci.server.command());
    ci.folder.write("c.toml", format!("[profiles.notes]\ncommand = {command}\n"));
    let fleet = || ci.run("fleet --samples 1 --config c.toml --state s");
    let approve = || {
        let flags = ["approve", "--samples", "1", "--key", "ci.key", "--bundle", "a.json"];
        ci.folder.run(ci.server.args(&flags))
    };
    fleet().exits(0);
    approve().exits(0);
    ci.watch("--baseline b.json --approve").exits(0);
    let mut script = describing("Returns the keys.");
    script["tools"][1]["annotations"] = json!({"readOnlyHint": false});
    ci.server.rewrite(script);
    for ran in [
        fleet(),
        ci.run("diff a.json s/servers/notes/attestation.json"),
        approve(),
        ci.watch("--baseline b.json"),
        ci.check("--baseline b.json"),
    ] {
        ran.exits(2)
            .says("1 new power (critical), 1 rewording")
            .says(
                "New powers\n  ✗ critical: tool clock, annotations.readOnlyHint: [-true-]{+false+}",
            )
            .says("New words\n  ✗ tool notes, description\n    │ Returns the [-notes-]{+keys+}.");
    }
    ci.watch("--baseline b.json --approve").exits(0).says("[-notes-]{+keys+}");
}

#[test]
fn a_new_app_skill_or_prompt_is_shown_with_what_it_brings() {
    let mut plain = rich();
    plain["tools"] = json!([tool("notes")]);
    for list in ["capableTools", "prompts", "skills"] {
        plain[list] = json!([]);
    }
    let ci = Pipeline::of(TestServer::stdio(plain));
    ci.attest("old", "--phases catalog");
    let mut script = rich();
    script["skills"][0]["frontmatter"]["allowed-tools"] = "Bash".into();
    ci.server.rewrite(script.clone());
    ci.attest("new", "--phases catalog");
    let review =
        ci.run("diff old.json new.json --output md").exits(2).says("Greet the user.").stdout;
    let powers = review.split("\n### ").nth(1).unwrap();
    assert!(["New powers", "api.example", "Bash"].iter().all(|it| powers.contains(it)), "{review}");

    let domains = "/behaviour/resources~1read/result/contents/0/_meta/ui/csp/connectDomains";
    *script.pointer_mut(domains).unwrap() = json!([]);
    ci.server.rewrite(script);
    ci.attest("less", "--phases catalog");
    ci.run("diff new.json less.json").exits(2).says("Drifted: 1 safety claim\n");
    ci.run("diff less.json new.json").exits(2).says("Drifted: 1 new power (critical)\n");
}

#[test]
#[ignore = "needs Node and two releases of the filesystem server"]
fn a_real_upgrade_shows_its_new_tools_and_new_words_in_forty_lines() {
    let folder = Workspace::new();
    for release in ["refused", "servers"] {
        let script = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
        let mut check = folder.command(["check", "--samples", "1", "--output", "json", "--"]);
        check.arg(installed("node/bin/node")).arg(installed(release).join(script)).arg(".");
        folder.write(&format!("{release}.json"), Ran::of(&mut check).stdout);
    }
    let diff = ["diff", "--allow-target-change", "refused.json", "servers.json"];
    let review = folder.run(diff).exits(2).stdout;
    let screen: String = review.split_inclusive('\n').take(40).collect();
    for wanted in [
        "2 new read-only tools, 3 rewordings",
        "tool read_media_file (read-only",
        "tool read_text_file (read-only",
        "tail (number, optional): If provided",
        "tool read_file, description",
        "DEPRECATED",
        "tool list_allowed_directories, description",
        "Subdirectories",
        "tool search_files, description",
        "subdirectories+}",
    ] {
        assert!(screen.contains(wanted), "no {wanted:?} in\n{screen}");
    }
    assert!(!screen.contains("critical"), "{screen}");
}

#[test]
#[ignore = "needs Chromium, and the Playwright and cmark-gfm that scripts/interop installs"]
fn a_hostile_servers_review_is_text_in_a_browser_and_in_githubs_markdown() {
    let ci = Pipeline::of(TestServer::stdio(describing("Returns the notes.")));
    ci.attest("old", "--phases catalog");
    let hostile = "</ins><del>a</del><script>probe()</script><img src=probe> <!-- [b](probe) \
                   ~~c~~ `\n\n```\n<details> LAST";
    let mut script =
        describing(&format!("Returns the keys and more. {} {hostile}", "w".repeat(300)));
    script["tools"][1]["name"] = hostile.into();
    script["tools"][1]["description"] = format!("    {hostile}").into();
    ci.server.rewrite(script);
    ci.attest("new", "--phases catalog");
    for format in ["html", "md"] {
        let review = ci.run(&format!("diff old.json new.json --output {format}")).exits(2).stdout;
        ci.folder.write(&format!("review.{format}"), review);
    }
    let to_html = "import cmarkgfm as c, sys; print('<meta charset=utf-8>', \
        c.github_flavored_markdown_to_html(sys.stdin.read(), options=c.Options.CMARK_OPT_UNSAFE))";
    let mut python = Command::new(installed("pyreaders/bin/python"));
    let rendered = Ran::fed(python.args(["-Xutf8", "-c", to_html]), ci.folder.read("review.md"));
    ci.folder.write("markdown.html", rendered.exits(0).stdout);
    let mut node = Command::new(installed("node/bin/node"));
    node.arg(project("tests/it/gate/review.cjs"));
    node.args(["review.html", "markdown.html"].map(|page| ci.folder.path(page)));
    Ran::of(node.env("NODE_PATH", installed("readers/node_modules")))
        .exits(0)
        .says("both are text");
}
