//! `approve`: check, attest, gate and sign.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::ensure;

use super::{
    Answer,
    check::RunFlags,
    console,
    flags::{SignerFlags, image},
    settings::Configured,
};
use crate::{
    base::escape,
    policy::{Context, Policy},
    render::review::Outline,
    terminal,
    workflow::{
        approve::{BundleFile, Question, doubtful_text},
        outputs::{self, Format},
    },
};

/// Check a server, hold it to a policy, and sign the result, in one step
#[derive(clap::Args)]
#[command(
    after_help = "With no policy, nothing may fail. On exit 2 or 1 the bundle is left as it was.

Examples:
  mcpvouch approve --package npm:@modelcontextprotocol/server-filesystem --key ci.key --bundle fs.json -- notes
  mcpvouch approve --package pypi:mcp-server-time --key ci.key --bundle time.json --yes
  mcpvouch approve --image registry.example/team/server:1.2 --key hashivault://ci --attach
  mcpvouch approve https://mcp.example/mcp --policy production.toml --keyless --bundle server.json"
)]
pub(super) struct Args {
    /// Write the bundle here. Where it exists, any change is shown and needs a yes
    #[arg(long, value_name = "FILE", required_unless_present = "attach")]
    bundle: Option<PathBuf>,
    /// Store the bundle in the registry, beside --image and each image that --artifact names in full
    #[arg(long)]
    attach: bool,
    /// Accept the changes since the earlier bundle without being asked
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    signer: SignerFlags,
    #[command(flatten)]
    pub(super) run: RunFlags,
}

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<Answer> {
    ensure!(
        args.bundle.iter().all(|it| it != "-"),
        "--bundle names a file, which the next approval is compared with"
    );
    // All that can go wrong without the server goes wrong first.
    let (file, signer) = (BundleFile::open(args.bundle.clone())?, args.signer.load()?);
    let mut check = args.run.prepare(&configured, false)?;
    ensure!(
        !args.attach
            || configured.target.image.image.is_some()
            || check.criteria.binding.names_an_image(),
        "--attach needs --image REF, or --artifact REGISTRY/NAME@sha256:HEX"
    );
    signer.try_signing()?;
    let (policy, _) =
        check.criteria.policy.get_or_insert_with(|| (Policy::default(), Context::now()));
    let (policy, is_text) = (policy.clone(), check.format() == Format::Text);
    policy.trust()?;
    ensure!(
        policy.signing_deadline().is_none() || signer.gets_trusted_time(),
        "the policy's max_signing_delay needs a trusted time; add --timestamp-url"
    );
    let mut checked = check.observe(&configured, false)?;
    check.gate(&mut checked)?;
    file.record_question(&mut checked, &policy, args.yes || terminal::is_attended())?;
    let answer = check.reporter.deliver(&mut checked)?;
    let report = &checked.report;
    if answer != Answer::Yes {
        tracing::error!("not approved, so {} was not written", file.name());
        return Ok(answer);
    }
    for item in doubtful_text(report) {
        let doubt = format!("{} {}: {}", item.kind, item.name, item.detail);
        tracing::warn!("read before you trust it: {}", escape::line(&doubt));
    }
    let accepts = |question: &Question| {
        show(question, &file, is_text)?;
        if args.yes { Ok(true) } else { ask() }
    };
    let images = if args.attach { report.images_in_registries() } else { Vec::new() };
    let publish = |bundle: &str| images.iter().try_for_each(|it| image::attach(it, bundle));
    let written = file.replace(&checked, &policy, |it| signer.sign(it), accepts, publish);
    let (name, path) = (report.package().map(|it| it.lock.spec().to_string()), file.name());
    let name = name.or(report.image().map(|image| image.reference()));
    let name = escape::line(name.as_ref().unwrap_or(&report.target.endpoint)).into_owned();
    match &written {
        Ok(true) => {}
        Ok(false) => check.reporter.amend(
            &mut checked,
            Answer::No,
            format!("nobody accepted it in place of {path}"),
        ),
        Err(error) => check.reporter.amend(&mut checked, Answer::Unknown, format!("{error:#}")),
    }
    let is_written = written?;
    match is_written {
        true if args.bundle.is_none() => tracing::info!("approved {name}"),
        true => tracing::info!("approved {name} into {path}"),
        false => tracing::error!(
            "{path} was left as it was; to accept this, run at a terminal or add --yes"
        ),
    }
    Ok(Answer::yes_if(is_written))
}

fn show(question: &Question, file: &BundleFile, is_text: bool) -> anyhow::Result<()> {
    let path = file.name();
    let review = match question {
        Question::Changes { drift, concessions } => {
            let outline =
                drift.as_deref().map(|it| Outline::from(it).titled(format!("Since {path}")));
            let changes = outline.map(|it| format!("\n{}", it.text(terminal::width())));
            let lines = concessions.iter().map(|it| format!("  - {}\n", escape::line(it)));
            let policy = Some(lines.collect::<String>()).filter(|lines| !lines.is_empty());
            let policy =
                policy.map(|lines| format!("\nThe policy has changed since {path}:\n{lines}"));
            policy.into_iter().chain(changes).collect()
        }
        Question::Replacement(why) => {
            format!("\n{path} does not vouch for this run: {}.\n", escape::line(why))
        }
    };
    // Any other format has standard output to itself.
    if is_text {
        return console::print_styled(&review);
    }
    tracing::warn!("{}", outputs::unstyled(&review).trim());
    Ok(())
}

fn ask() -> anyhow::Result<bool> {
    if !terminal::is_attended() {
        return Ok(false);
    }
    let mut typed = String::new();
    write!(io::stderr(), "\nApprove this? [y/N] ")?;
    io::stdin().read_line(&mut typed)?;
    Ok(matches!(typed.trim().to_lowercase().as_str(), "y" | "yes"))
}
