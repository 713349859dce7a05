//! Requiring a signature, saying when there is none, and holding a statement to its inventory.

use super::*;

#[test]
fn the_strict_templates_refuse_whatever_no_named_signer_has_signed() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    for name in ["production", "read-only"] {
        ci.run(&format!("policy init --template {name} {name}.toml")).exits(0);
    }
    for required in ["--policy production.toml", "--policy read-only.toml", "--require-signature"] {
        let verify = |rest: &str| ci.verify(&format!("{rest} {required}"));
        verify("run.json").exits(1).says("a signature is required").says("--key");
        verify("run.json --key ci.pub").exits(1).says("unsigned");
        verify("run.sigstore.json").exits(1).says("no signer is trusted");
        verify("run.sigstore.json --ignore-signature").exits(1);
        verify("run.sigstore.json --key other.pub").exits(1);
        verify("run.sigstore.json --key ci.pub --against run.json").exits(1).says("unsigned");
        verify("run.sigstore.json --key ci.pub").exits(0);
        verify("run.json --bundle run.sigstore.json --key ci.pub").exits(0);
        assert_eq!(verify("run.json --output json").exits(1).json()["believed"], false);
    }
    ci.folder.write("off.toml", "version = 1\nrequire_signature = false");
    ci.verify("run.json --policy off.toml").exits(0);
    ci.verify("run.json --policy off.toml --require-signature").exits(1);
    ci.folder.write("quoted.toml", "version = 1\nrequire_signature = 'true'");
    ci.verify("run.json --policy quoted.toml").exits(1).says("true or false");
}

#[test]
fn a_command_that_judges_its_own_run_needs_no_signature() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.run("policy init").exits(0);
    ci.check("--policy policy.toml").exits(0).says("n/a      require_signature");
    let profiles = json!({"profiles": {"a": {"command": ci.server.command()}}});
    ci.folder.write("c.json", profiles.to_string());
    ci.run("fleet --config c.json --samples 1 --policy policy.toml").exits(0);
}

#[test]
fn a_pass_with_no_verified_signature_says_so_in_text_and_in_json() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    for (file, caveat) in [
        ("run.json", Some("the statement is unsigned")),
        ("run.sigstore.json --ignore-signature", Some("the signature was not checked")),
        ("run.sigstore.json --key ci.pub", None),
    ] {
        let text = ci.verify(&format!("{file} --max-fail 0 --log-level error")).exits(0).stdout;
        let answer = text.lines().last().unwrap();
        assert_eq!(
            answer.split_once(", but ").map(|(_, it)| it.split(',').next().unwrap()),
            caveat
        );
        let json = ci.verify(&format!("{file} --max-fail 0 --output json")).exits(0).json();
        assert_eq!(json["signature_verified"], caveat.is_none());
        assert_eq!(json["warnings"][0].as_str().map(|it| it.split(',').next().unwrap()), caveat);
    }
}

#[test]
fn a_statement_is_held_to_the_inventory_that_it_claims() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    let forge = |inventory: &str, drops_skips: bool| {
        ci.folder.write("forged.json", ci.folder.read("run.json"));
        ci.edit("forged.json", |statement| {
            let predicate = &mut statement["predicate"];
            predicate["judgedAgainst"]["checkInventory"] = inventory.into();
            // Skips weigh nothing, so the counts and the score still recompute without them.
            if drops_skips {
                predicate["verdicts"].as_array_mut().unwrap().retain(|it| it["status"] != "skip");
                predicate["counts"]["skip"] = 0.into();
            }
        });
        ci.verify("forged.json --max-fail 0")
    };
    forge("2", false).exits(0);
    forge("1", false).exits(1).says("check inventory 1 has no check");
    forge("2", true).exits(1).says("it has no verdict for");
    for unknown in ["0", "99", "1 ", "01"] {
        forge(unknown, true).exits(1).says("does not know");
        forge(unknown, false).exits(1).says("does not know");
    }
    ci.run("sign forged.json --key ci.key").exits(1).says("does not know");
    ci.verify("run.json --against forged.json").exits(1).says("does not know");
}
