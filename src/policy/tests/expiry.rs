use super::*;

fn expiry(rules: &str, change: impl FnOnce(&mut Report)) -> Option<(String, String)> {
    let expiry = policy(rules).expiry(&fixture::believed(change), &at(NOW));
    expiry.map(|it| (it.at.to_string(), it.cause))
}

fn exemption(last_day: &str) -> String {
    format!("[[exemptions]]\ncheck = 'execution.content'\nreason = 'Known'\nexpires = {last_day}\n")
}

#[test]
fn an_approval_ends_with_its_age_or_with_an_exemption_that_it_needs() {
    let (good, failing) = (with(&[]), with(&[("execution.content", "major")]));
    let aged = expiry("max_age = '7d'", good).unwrap();
    assert!(aged.0.starts_with("2026-08-08T") && aged.1.contains("7d"), "{aged:?}");

    let excused = format!("max_fail = 0\nmax_age = '7d'\n{}", exemption("2026-08-04"));
    let ended = expiry(&excused, failing).unwrap();
    assert!(
        ended.0 == "2026-08-04T23:59:59Z" && ended.1.contains("execution.content"),
        "{ended:?}"
    );
    assert_eq!(expiry(&excused, good), Some(aged.clone()));
    assert_eq!(expiry(&(excused + &exemption("2027-01-01")), failing), Some(aged));
}

#[test]
fn the_editor_template_never_ends_an_approval() {
    let template =
        Policy::parse(include_bytes!("../../../policies/editor.toml"), "editor.toml").unwrap();
    assert!(template.describe().iter().all(|(key, _)| *key != "max_age"));
    assert_eq!(template.expiry(&fixture::believed(|_| {}), &at(NOW)), None);
}
