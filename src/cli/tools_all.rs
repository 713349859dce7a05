//! `tools --all`: every profile's tools, under the names that `call` takes.

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::{
    Answer, console,
    flags::credentials::Ambient,
    running,
    settings::{RunFlags, Settings},
    table::table,
};
use crate::{
    base::escape,
    catalog::{Catalog, Tool},
    client::Server,
    model::{
        Phase,
        listing::{Coverage, ListKind},
    },
    render::{
        summary,
        text::sheet::{BOLD, PLAIN, colour},
    },
};

const AT_ONCE: usize = 8;

pub(super) fn run(wants_json: bool, settings: &Settings) -> anyhow::Result<Answer> {
    let listings = settings.each_profile()?.map(async |(name, profile, flags)| {
        (name, async { list(profile.server()?, flags?).await }.await)
    });
    let listed: Vec<_> = running::until_signal(async {
        Ok(stream::iter(listings).buffered(AT_ONCE).collect().await)
    })?;
    let (mut tools, mut problems) = (Vec::<(String, Tool<'_>)>::new(), Vec::new());
    for (profile, outcome) in &listed {
        match outcome {
            Ok(catalog) => tools
                .extend(catalog.tools().map(|tool| (format!("{profile}:{}", tool.name()), tool))),
            Err(error) => {
                tracing::error!("{}: {error:#}", escape::line(profile));
                problems.push(json!({"profile": profile, "message": format!("{error:#}")}));
            }
        }
    }
    if wants_json {
        let tools: Vec<_> = tools.iter().map(|(name, tool)| json!({"name": name, "kind": tool.kind(), "definition": tool.definition()})).collect();
        console::print_json(&json!({"schema_version": 1, "tools": tools, "problems": problems}))?;
    } else {
        let rows = tools.into_iter().map(|(name, tool)| {
            let gist =
                tool.description().unwrap_or_default().trim().lines().next().unwrap_or_default();
            [
                (BOLD, escape::clip(&name, 200).into_owned()),
                (colour(summary::kind_tone(tool.kind())), tool.kind().to_string()),
                (PLAIN, escape::clip(gist, 70).into_owned()),
            ]
        });
        console::print_styled(&table(["TOOL", "KIND", "DESCRIPTION"], rows))?;
    }
    Ok(if problems.is_empty() { Answer::Yes } else { Answer::None })
}

/// Through a run, so that what is printed has been redacted.
async fn list(server: Server, flags: RunFlags) -> anyhow::Result<Catalog> {
    let mut run = flags.connection.run_with(server, Ambient::Ignore)?.phases(&[Phase::Catalog]);
    run.plan.skip_era_check = true;
    let evidence = run.observe().await;
    running::require_answer(&evidence)?;
    let listing = evidence.listings().into_iter().next().unwrap_or_default();
    anyhow::ensure!(
        evidence.coverage(&listing, ListKind::Tools).0 != Coverage::Partial,
        "its tools could not be listed; `mcpvouch check` says why"
    );
    Ok(listing.to_catalog())
}
