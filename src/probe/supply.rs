//! Reads the build info of a stdio server's program.

use super::RunState;
use crate::{
    base::escape,
    model::supply::{BuildRecord, SupplyRecord},
    sbom::{Ecosystem, binary::Build},
};

const TEXT_CHARS: usize = 300;

/// Programs that start a server and are not one. Their build says nothing about the server's.
const LAUNCHERS: &str = "bun bunx cargo deno docker dotnet env go java kubectl mise nerdctl node npx \
    op podman python python3 ruby uv uvx";

pub(super) async fn run(state: &mut RunState) {
    let Some(Ok(program)) = state.connector.launch().map(|launch| launch.program()) else {
        return;
    };
    let name = program.file_stem().unwrap_or_default();
    if LAUNCHERS.split(' ').any(|launcher| name.eq_ignore_ascii_case(launcher)) {
        state.evidence.supply = Some(SupplyRecord::Launcher);
        return;
    }
    let Ok(read) = tokio::task::spawn_blocking(move || Build::from_path(&program)).await else {
        return;
    };
    let redactor = &state.connector.recorder.redactor;
    let text = |text: String| escape::clip(&redactor.text(&text), TEXT_CHARS).into_owned();
    state.evidence.supply = Some(match read {
        Err(reason) => SupplyRecord::Unreadable { reason: text(reason) },
        Ok(None) => SupplyRecord::Nothing,
        Ok(Some(build)) => {
            let record = BuildRecord {
                name: text(build.name),
                version: text(build.version),
                packages: build.packages,
                unverifiable: build.unverifiable,
                toolchain: build.toolchain.map(text),
                platform: build.platform.map(text),
                commit: build.commit.map(text),
                dirty: build.is_dirty,
                module_sum: build.module_sum.map(text),
            };
            match build.ecosystem {
                Ecosystem::Go => SupplyRecord::Go(record),
                _ => SupplyRecord::Rust(record),
            }
        }
    });
}
