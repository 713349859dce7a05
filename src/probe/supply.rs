//! Reads the build info of a stdio server's program.

use super::RunState;
use crate::{base::escape, model::supply::SupplyRecord, sbom::binary};

const TEXT_CHARS: usize = 300;

/// Programs that start a server and are not one. Their build says nothing about the server's.
const LAUNCHERS: &str = "bun bunx cargo deno docker dotnet env go java kubectl mise nerdctl node npx \
    op podman python python3 ruby uv uvx";

pub(super) async fn run(state: &mut RunState) {
    if state.connector.server.image.is_some() {
        state.evidence.supply = Some(SupplyRecord::Launcher);
        return;
    }
    let Some(Ok(program)) = state.connector.launch().map(|launch| launch.program()) else {
        return;
    };
    let name = program.file_stem().unwrap_or_default();
    if LAUNCHERS.split(' ').any(|launcher| name.eq_ignore_ascii_case(launcher)) {
        state.evidence.supply = Some(SupplyRecord::Launcher);
        return;
    }
    let connector = state.connector.clone();
    let text = move |text: &str| {
        escape::clip(&connector.recorder.redactor.text(text), TEXT_CHARS).into_owned()
    };
    let reading = tokio::task::spawn_blocking(move || binary::supply_record(&program, text));
    state.evidence.supply = reading.await.ok();
}
