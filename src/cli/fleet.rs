use super::Answer;

/// Unwritten
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _: &super::Settings) -> anyhow::Result<Answer> {
    anyhow::bail!("UNWRITTEN")
}
