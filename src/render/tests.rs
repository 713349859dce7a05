use serde_json::Value;

use super::*;
use crate::{
    base::escape,
    checks::registry,
    model::{Finding, Item, Phase, Report, Status, execution::ToolCoverage},
};

fn unstyled(styled: &str) -> String {
    regex::Regex::new("\x1b\\[(0|1|2|3[0-7])m").unwrap().replace_all(styled, "").into_owned()
}

fn terminal(report: &Report, verbose: bool, width: usize) -> String {
    unstyled(&text::report(report, text::Options { verbose, width }))
}

/// The markup of a page, a tag to a line, without the styles and script around it.
fn body(report: &Report) -> String {
    let page = html::report(report);
    let (start, end) = (page.find("<main>").unwrap(), page.find("</main>").unwrap());
    page[start..end].replace("><", ">\n<")
}

/// The plan is not the renderers' to keep still.
fn json_report(report: &Report) -> String {
    let mut document = serde_json::to_value(report).unwrap();
    document["plan"].take();
    json::document(&document)
}

fn every_format(report: &Report) -> [(&'static str, String); 13] {
    [
        ("text", terminal(report, false, 80)),
        ("text_verbose", terminal(report, true, 80)),
        ("tools", unstyled(&text::tools(report, 80))),
        ("markdown", markdown::report(report)),
        ("json", json_report(report)),
        ("html", body(report)),
        ("sarif", sarif::report(report, None)),
        ("junit", junit::report(report)),
        ("ocsf", ocsf::report(report)),
        ("telemetry", ndjson::telemetry(report)),
        ("har", har::report(report)),
        ("otlp", otlp::traces(report)),
        ("badge", badge::report(report, "mcp")),
    ]
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn assert_snapshot(name: &str, rendered: &str) {
    insta::with_settings!({
        snapshot_path => "../../testdata/snapshots", prepend_module_to_snapshot => false, omit_expression => true,
    }, { insta::assert_snapshot!(name, rendered) });
}

#[test]
fn each_format_matches_its_snapshot() {
    for (name, rendered) in every_format(&sample::report()) {
        assert_snapshot(name, &rendered);
    }
    assert_snapshot("text_incomplete", &terminal(&sample::incomplete(), false, 80));
}

#[test]
fn no_format_lets_a_control_or_a_hidden_character_through() {
    for (name, rendered) in every_format(&sample::hostile()) {
        assert!(rendered.contains("probe") || name == "badge", "{name} quotes nothing");
        assert_eq!(escape::lines(&rendered), rendered, "{name}");
        assert!(name == "html" || !rendered.contains("\n# probe"), "{name} began a line");
    }
}

#[test]
fn hostile_text_stays_text() {
    let report = sample::hostile();
    for markup in [body(&report), junit::report(&report)] {
        assert!(!["<script", "<img", "]]>"].iter().any(|tag| markup.contains(tag)), "{markup}");
    }
    assert_eq!(Report::parse(json::document(&report).as_bytes()).unwrap(), report);
    let events = ndjson::parse_telemetry(&ndjson::telemetry(&report), &report.trace_id);
    assert_eq!(events, report.extras.events);
    let message = &parsed(&sarif::report(&report, None))["runs"][0]["results"][0]["message"];
    assert!(message["text"].as_str().unwrap().contains(r"\[probe\](https://probe.example)"));
}

#[test]
fn markdown_escapes_markup_and_leaves_names_readable() {
    assert_eq!(markdown::text("get_env, req#3: 1.5 s"), "get_env, req#3: 1.5 s");
    assert_eq!(
        markdown::text("- _a_ <b> #1 @c https://d"),
        r"\- \_a\_ \<b\> \#1 @&#8288;c https\://d"
    );
    assert_eq!(markdown::text("1. www.e"), r"1\. www\.e");
    assert_eq!(markdown::code("a `b`"), "`` a `b` ``");
    assert_eq!(markdown::prose("Set `a*` to *b*"), r"Set `a*` to \*b\*");
    assert_eq!(markdown::prose("one ` <b>"), r"one \` \<b\>");
}

#[test]
fn numbers_that_no_run_gives_are_no_panic() {
    let mut report = sample::report();
    report.duration_ms = u64::MAX;
    report.started_at = jiff::Timestamp::MAX;
    report.phases[1].duration_ms = -1e300;
    report.latency[0].max_ms = 0.0;
    report.score.as_mut().unwrap().categories[0].score = Some(u32::MAX);
    report.extras.events.as_mut().unwrap()[0].timing.total_ms = f64::MAX;
    for (name, rendered) in every_format(&report) {
        assert!(!rendered.is_empty() && !rendered.contains("NaN"), "{name}");
    }
}

#[test]
fn text_is_wrapped_to_the_width() {
    for width in [46, 60, 100] {
        let rendered = terminal(&sample::report(), true, width);
        assert!(rendered.lines().all(|line| line.chars().count() <= width), "{rendered}");
    }
    assert!(terminal(&sample::report(), true, 0).starts_with("✗ Not ready"));
}

#[test]
fn an_incomplete_run_never_looks_clean() {
    let report = sample::incomplete();
    assert!(junit::report(&report).contains("errors=\"1\""));
    let run = &parsed(&sarif::report(&report, Some("mcp.json")))["runs"][0];
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(run["results"][0]["ruleId"], "run.incomplete");
    assert_eq!(parsed(&ocsf::report(&report))[0]["compliance"]["status"], "Unknown");
    let badge = parsed(&badge::report(&report, "mcp"));
    assert_eq!((&badge["isError"], &badge["message"]), (&true.into(), &"incomplete".into()));
}

#[test]
fn a_partial_run_says_so() {
    let mut report = sample::report();
    report.plan.phases.retain(|phase| *phase != Phase::Execution);
    assert_eq!(parsed(&badge::report(&report, "mcp"))["message"], "not ready: B (86.5, partial)");
    let text = terminal(&report, false, 80);
    assert!(text.contains("Only 8 of the 9 phases ran.") && text.contains("Not run  execution"));
}

#[test]
fn sarif_locates_a_command_or_a_file_and_keeps_fingerprints_across_runs() {
    let results =
        |report: &Report, file| parsed(&sarif::report(report, file))["runs"][0]["results"].take();
    let uri = |results: &Value| {
        results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone()
    };
    assert_eq!(uri(&results(&sample::incomplete(), None)), "stdio:npx%20-y%20%27docs%20server%27");
    let in_file = results(&sample::report(), Some("./config/my server.json"));
    assert_eq!(uri(&in_file), "config/my%20server.json");
    assert_eq!(in_file.as_array().unwrap().len(), 2, "GitHub would raise an alert for a pass");

    let mut later = sample::report();
    later.trace_id = "f".repeat(32);
    later.findings[2].detail = "Other words.".to_owned();
    let later = results(&later, None);
    assert_eq!(later[2]["partialFingerprints"], in_file[0]["partialFingerprints"]);
    assert_ne!(later[2]["partialFingerprints"], later[3]["partialFingerprints"]);
}

#[test]
fn telemetry_of_another_run_is_not_taken() {
    assert_eq!(ndjson::parse_telemetry(&ndjson::telemetry(&sample::report()), "other"), None);
}

#[test]
fn one_sentence_about_many_tools_is_said_once() {
    let mut report = sample::report();
    let item = |n: usize| Item::warn("tool", &format!("t{n}"), "It has none.");
    report.findings[3].items = (1..=9).map(item).collect();
    assert!(terminal(&report, false, 80).contains("• 9 tools t1, t2, t3 and 6 more: It has none."));
    for whole in [terminal(&report, true, 80), markdown::report(&report), body(&report)] {
        assert!(whole.contains("t9") && whole.matches("It has none.").count() == 1, "{whole}");
    }
}

/// The report for people, in each format that has an order.
fn for_people(report: &Report) -> [String; 3] {
    [terminal(report, false, 100), markdown::report(report), body(report)]
}

#[test]
fn the_headline_says_how_many_tools_were_seen_to_work() {
    for (called, worked, words) in [
        (32, 0, "0 of 40 tools seen to work (32 called)"),
        (0, 0, "0 of 40 tools seen to work (none called)"),
        (40, 40, "40 of 40 tools seen to work"),
    ] {
        let mut report = sample::report();
        report.tool_coverage = Some(ToolCoverage { listed: 40, called, worked });
        for rendered in for_people(&report) {
            assert!(rendered.find(words).unwrap() < rendered.find("1 check failed").unwrap());
        }
    }
}

#[test]
fn what_the_author_can_fix_comes_first_and_what_the_sdk_answers_last() {
    let mut report = sample::report();
    let warning = report.findings[3].clone();
    let common =
        ["protocol.unknown_tool", "protocol.invalid_params", "catalog.tools.output_schema"];
    report.findings.splice(..0, common.map(|id| Finding { id: id.into(), ..warning.clone() }));
    for rendered in for_people(&report) {
        let place = |id| rendered.find(id).unwrap();
        assert!(common.iter().all(|id| place(*id) > place("catalog.tools.annotations")));
        assert_eq!(rendered.matches("on every tool").count(), 1, "{rendered}");
    }
    report.findings[0].status = Status::Fail;
    assert!(summary::agenda(&report).iter().any(|finding| finding.id == common[0]));
}

#[test]
fn what_could_not_be_told_follows_the_failures_and_is_no_skip() {
    let mut report = sample::report();
    let untold = &mut report.findings[5];
    untold.undetermined = true;
    untold.items = vec![Item::undetermined("tool", "guarded", "It got HTTP 429.")];
    for rendered in for_people(&report) {
        let places =
            ["protocol.origin", "performance.left", "guarded", "catalog.tools.annotations"];
        assert!(places.map(|text| rendered.find(text).unwrap()).is_sorted(), "{rendered}");
        assert!(rendered.contains("1 check could not be told."));
        assert!(!["skipped", "Skipped", ">skip<", "| skip"].iter().any(|it| rendered.contains(it)));
    }
    assert!(terminal(&report, true, 100).contains("?     performance.left  could not be told"));
    report.findings.push(Finding { id: "performance.too".into(), ..report.findings[5].clone() });
    let text = terminal(&report, false, 100);
    assert!(text.contains("same reason as 2.") && text.matches("guarded").count() == 1, "{text}");
    let xml = junit::report(&report);
    assert!(
        xml.contains("type=\"undetermined\"")
            && xml.contains("guarded")
            && !xml.contains("<skipped")
    );
}

#[test]
fn advice_for_another_cause_replaces_the_checks_steps() {
    let mut report = sample::report();
    report.findings.remove(2);
    report.findings[2].advice = Some("Reach the upstream.".to_owned());
    for rendered in for_people(&report) {
        assert!(rendered.contains("Reach the upstream.") && !rendered.contains("Make the change."));
    }
}

#[test]
fn every_weakness_names_a_check() {
    for (checks, _) in ocsf::WEAKNESSES {
        assert!(registry::all().iter().any(|check| check.id.starts_with(checks)), "{checks}");
    }
}

#[test]
fn telemetry_of_version_1_is_read() {
    let saved = include_str!("../../testdata/formats/telemetry-1.ndjson");
    let events = ndjson::parse_telemetry(saved, &sample::report().trace_id).unwrap();
    assert_eq!(events[1].rpc_error().unwrap().code, -32601);
}

#[test]
fn every_doc_url_names_its_check_s_heading() {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/checks.md")).unwrap();
    // How GitHub makes an anchor of a heading.
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || "-_ ".contains(*c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for check in registry::all() {
        let url = check.doc_url();
        let (_, fragment) = url.split_once("docs/checks.md#").unwrap();
        let heading = page.lines().find(|line| line.starts_with('#') && anchor(line) == fragment);
        assert!(heading.is_some_and(|heading| heading.contains(check.id)), "{url}");
    }
}
