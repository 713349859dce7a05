//! A statement as a page: who vouches for it, then all that it says.

use maud::{Markup, html};

use super::{
    CatalogView, Code, Remark,
    catalog::Anchors,
    shell::{badge, facts, hero, page, prose, sections},
};
use crate::{
    attest::{AppliedPolicy, Believed, NotBelieved},
    base::escape,
    model::{Finding, Status, report::Artifact},
    render::{
        attested::{self, Fact},
        summary,
    },
};

/// `overview` is the address of the list that it is one of.
pub(crate) fn statement(run: &Believed, overview: Option<&str>) -> String {
    let verdicts = attested::findings(run);
    let catalogs = CatalogView::of_eras(run.catalog(), run.legacy_catalog(), run.catalog_details());
    let anchors = Anchors::new(&catalogs);
    let asserted = run.bound_artifacts().iter().map(|it| Artifact {
        name: format!("{} (asserted, and not observed)", it.name()),
        digest: it.digest(),
    });
    let artifacts = &Vec::from_iter(asserted);
    let code =
        Code { package: run.package(), image: run.image(), artifacts, sbom: run.sbom_digest() };
    let [code, bom] = code.sections();
    let applied = run.applied_policy().map_or(html! { p { (prose(attested::NO_POLICY)) } }, policy);
    let mut parts = vec![
        code,
        ("policy", "Policy", Some(applied)),
        ("checks", "Verdicts", Some(checks(run, &verdicts, &anchors))),
    ];
    let remarks = Remark::all(&verdicts);
    parts.extend(catalogs.iter().map(|catalog| catalog.section(&remarks)).chain([bom]));
    let (tone, assurance) = attested::assurance(run);
    let where_and_how = attested::code(run).into_iter();
    let where_and_how = where_and_how.filter(|(label, _)| ["Target", "May vary"].contains(label));
    let below = html! {
        p.reason { b { (escape::line(&attested::subject(run))) } }
        dl.facts {
            @for (tone, (label, value)) in attested::standing(run).into_iter().chain(where_and_how.map(|it| (Status::Info, it))) {
                dt { (label) }
                dd { span.(tone) style=[(tone != Status::Info).then_some("color:var(--tone)")] { (escape::line(&value)) } }
            }
        }
    };
    let body = html! {
        (super::trail(overview, &attested::subject(run)))
        (hero("MCP server attestation", tone, assurance, below, html! {}))
        (sections(parts))
        footer { "This page is not signed. Whoever relies on it should make it again from the bundle." }
    };
    page(&format!("{assurance}: {}", attested::subject(run)), body)
}

fn one_line_each(rows: Vec<Fact>) -> Markup {
    facts(&Vec::from_iter(rows.iter().map(|(label, it)| (*label, escape::line(it).into_owned()))))
}

fn policy(policy: &AppliedPolicy) -> Markup {
    html! {
        (one_line_each(attested::policy(policy)))
        table.checks.stack {
            tbody {
                @for (tone, state, name, rest) in attested::rules(policy) {
                    tr {
                        td { (badge(tone, state)) }
                        td.mono { @if name.is_empty() { "exemption" } @else { (escape::line(name)) } }
                        td { (escape::line(&rest)) }
                    }
                }
            }
        }
    }
}

fn checks<'r>(run: &Believed, verdicts: &'r [Finding], anchors: &Anchors<'r>) -> Markup {
    let (due, others) = verdicts.split_at(verdicts.partition_point(attested::needs_attention));
    let table = |verdicts: &'r [Finding]| {
        html! { table.checks.stack { tbody { @for verdict in verdicts { (row(verdict, anchors)) } } } }
    };
    html! {
        (one_line_each(attested::method(run)))
        @if !due.is_empty() { (table(due)) }
        @if !others.is_empty() { details { summary { (summary::tally(others)) } (table(others)) } }
    }
}

fn row<'r>(verdict: &'r Finding, anchors: &Anchors<'r>) -> Markup {
    html! {
        tr {
            td { (badge(summary::finding_tone(verdict), &summary::standing(verdict))) }
            td {
                div.mono { (escape::line(verdict.id.as_str())) }
                div.muted.small { (prose(&verdict.title)) }
            }
            td { @for item in summary::offending(verdict) { (anchors.link(&item.kind, &item.name)) " " } }
        }
    }
}

/// A bundle in a folder, with the relative address of its page.
pub(crate) struct ListedBundle {
    pub(crate) path: String,
    pub(crate) href: String,
    pub(crate) run: Result<Believed, NotBelieved>,
}

pub(super) fn list(bundles: &[ListedBundle]) -> Markup {
    let row = |ListedBundle { path, href, run }: &ListedBundle| {
        let path = html! { div.muted.small { (escape::line(path)) } };
        match run {
            Ok(run) => {
                let (tone, assurance) = attested::assurance(run);
                html! {
                    td { (badge(tone, assurance)) }
                    td { a href=(href) { (escape::line(&attested::subject(run))) } (path) }
                    td { @for (_, (label, value)) in attested::standing(run) { div { span.muted { (label) } " " (escape::line(&value)) } } }
                }
            }
            Err(why) => {
                html! { td { (badge(Status::Fail, "Not believed")) } td { (path) } td { (why) } }
            }
        }
    };
    html! {
        @if !bundles.is_empty() {
            section.card #bundles {
                h2 { "Bundles" }
                table.checks.stack { tbody { @for bundle in bundles { tr { (row(bundle)) } } } }
            }
        }
    }
}
