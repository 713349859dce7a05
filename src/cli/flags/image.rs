//! A server that is a container image.

use anyhow::Context;

use crate::{
    client::{PulledImage, Server},
    image::{ImageRef, PinnedImage, Platform},
    registry::{self, RemoteImage},
};

#[derive(Clone, Default, clap::Args)]
pub(crate) struct ImageFlags {
    /// The server is this image in a registry, started by its digest with podman or docker; words
    /// after `--` are its arguments
    #[arg(long, value_name = "REF", conflicts_with = "package")]
    pub(crate) image: Option<ImageRef>,
    /// Which image of a multi-platform index, such as linux/arm64 [default: this machine's]
    #[arg(long, value_name = "OS/ARCH")]
    pub(crate) platform: Option<Platform>,
}

impl ImageFlags {
    pub(crate) fn pin(&self, reference: &ImageRef) -> anyhow::Result<(RemoteImage, PinnedImage)> {
        let pinned = RemoteImage::resolve(reference)
            .and_then(|remote| remote.pin(self.platform.as_ref()).map(|pinned| (remote, pinned)));
        pinned.with_context(|| format!("cannot use {reference}"))
    }
}

pub(crate) fn server(image: PinnedImage, arguments: &[String]) -> anyhow::Result<Server> {
    Ok(Server::image(PulledImage::pull(image)?, arguments.iter().cloned()))
}

pub(crate) fn attach(reference: &ImageRef, bundle: &str) -> anyhow::Result<()> {
    let images = registry::attach(reference, bundle.as_bytes())
        .with_context(|| format!("cannot attach the bundle to {reference}"))?;
    images.iter().for_each(|image| tracing::info!("attached the bundle to {image}"));
    Ok(())
}
