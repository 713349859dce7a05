//! The packages of a container image. Its layers are streamed into a tree of names that holds
//! only the files that describe packages, so nothing is unpacked onto the disk.

mod aliases;
mod archive;
mod compression;
mod findings;
#[cfg(any(test, fuzzing))]
pub(crate) mod fixture;
mod layer;
mod limits;
mod member;
mod node;
mod programs;
mod python;
mod scripts;
mod system;
#[cfg(test)]
mod tests;
mod tree;
mod unread;

use std::{collections::BTreeSet, fmt, io, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use self::{findings::Findings, layer::Layer, tree::Tree};
use super::{
    BadInput, Bom, Ecosystem, Error, Graph, Property, ROOT, Scope, cyclonedx::Hash, property, purl,
};
use crate::{
    base::{digest::Digest, escape, files, json},
    image::{
        Platform,
        blobs::Blobs,
        manifest::{self, Descriptor, MANIFEST_BYTES, Manifest},
    },
};

const NESTED_INDEXES: usize = 4;
/// How often layers are read again for a file that only a link showed to matter.
const REREADS: usize = 3;

impl Bom {
    /// Reads an OCI or `docker save` archive, which may be compressed with gzip or zstd. Of an
    /// image with several platforms, it reads `platform`, or else this machine's.
    pub fn from_image_archive(path: &Path, platform: Option<&Platform>) -> Result<Self, Error> {
        archive::read(path, platform).map_err(|error| BadInput(error.to_string()).at(path))
    }

    /// Reads the image or index that `root` describes. `name` is its repository, with no tag.
    pub(crate) fn from_image(
        name: &str,
        root: &Descriptor,
        blobs: &dyn Blobs,
        platform: Option<&Platform>,
    ) -> Result<Self, Error> {
        Image::find(root, blobs, platform)
            .and_then(|image| image.to_bom(name, blobs, platform))
            .map_err(|error| BadInput(error.to_string()).at(Path::new(name)))
    }
}

/// One platform's image.
struct Image {
    /// What it was asked for by: the digest of its manifest, or of an index above that.
    digest: Digest,
    config: Descriptor,
    layers: Vec<Descriptor>,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    os: String,
    #[serde(default)]
    architecture: String,
    variant: Option<String>,
    #[serde(default)]
    config: Value,
    rootfs: RootFs,
}

#[derive(Deserialize)]
struct RootFs {
    /// The digest of each layer once it is decompressed.
    diff_ids: Option<Vec<String>>,
}

/// Refuses keys that differ only in letter case near the top, where Go would take the last.
fn parse_as_engines_do<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> io::Result<T> {
    let invalid = |cause: &dyn fmt::Display| {
        io::Error::other(format!(
            "its {what} cannot be read: {}",
            escape::quote(&cause.to_string())
        ))
    };
    let document =
        json::parse_strict(&String::from_utf8_lossy(bytes)).map_err(|it| invalid(&it))?;
    let members = document.as_object().into_iter().flat_map(|it| it.values());
    let near_the_top = document.as_array().into_iter().flatten().chain(members).chain([&document]);
    for object in near_the_top.filter_map(Value::as_object) {
        if object.keys().map(|it| it.to_uppercase()).collect::<BTreeSet<_>>().len() < object.len() {
            return Err(invalid(&"two keys differ only in letter case"));
        }
    }
    T::deserialize(document).map_err(|error| invalid(&error))
}

impl Config {
    fn parse(bytes: &[u8]) -> io::Result<Self> {
        parse_as_engines_do("image configuration", bytes)
    }

    fn platform(&self) -> Platform {
        let (os, architecture) = (self.os.clone(), self.architecture.clone());
        Platform { os, architecture, variant: self.variant.clone() }
    }

    /// The digests, which must be as many as the layers.
    fn diff_ids(&self, layers: usize) -> io::Result<&[String]> {
        let listed = self.rootfs.diff_ids.as_deref().unwrap_or_default();
        if listed.len() != layers {
            let listed = listed.len();
            let cause =
                format!("its manifest and its configuration list {layers} and {listed} layers");
            return Err(io::Error::other(cause));
        }
        Ok(listed)
    }
}

impl Image {
    fn find(root: &Descriptor, blobs: &dyn Blobs, wanted: Option<&Platform>) -> io::Result<Self> {
        let digest = root.sha256().map_err(io::Error::other)?;
        let wanted = wanted.cloned().unwrap_or_else(Platform::host);
        let mut next = root.clone();
        for _ in 0..=NESTED_INDEXES {
            match Manifest::parse(&blobs.manifest(&next)?).map_err(io::Error::other)? {
                Manifest::Image { config, layers } => return Ok(Self { digest, config, layers }),
                Manifest::Index(listed) => {
                    next = manifest::choose(&listed, &wanted).map_err(io::Error::other)?.clone();
                }
            }
        }
        Err(limits::exceeded(format!("{NESTED_INDEXES} nested indexes")))
    }

    fn to_bom(&self, name: &str, blobs: &dyn Blobs, wanted: Option<&Platform>) -> io::Result<Bom> {
        limits::admit(&self.layers)?;
        let config = Config::parse(&files::read_from(blobs.blob(&self.config)?, MANIFEST_BYTES)?)?;
        let built = config.platform();
        // Many a configuration leaves out the variant that its index states.
        let fits = |wanted: &Platform| {
            let variant = built.variant.clone().or_else(|| wanted.variant.clone());
            wanted.accepts(&Platform { variant, ..built.clone() })
        };
        let platform = escape::excerpt(&built.to_string(), 100);
        if let Some(wanted) = wanted.filter(|it| !fits(it)) {
            return Err(io::Error::other(format!("it is built for {platform}, and not {wanted}")));
        }
        let layers = self.layers.iter().zip(config.diff_ids(self.layers.len())?);
        let layers: Vec<Layer<'_>> =
            layers.map(|(blob, diff_id)| Layer { blob, diff_id }).collect();
        let working_folder = config.config["WorkingDir"].as_str().unwrap_or_default();
        let mut findings = find_packages(&layers, blobs, working_folder)?;
        if !matches!(built.os.as_str(), "linux" | "") {
            findings.gap("only the programs and system packages of Linux are read", &platform);
        }

        let mut root = self.root(name)?;
        if !built.architecture.is_empty() {
            root.properties.push(Property::new(property::PLATFORM, platform));
        }
        let (graphs, unknowns) = findings.below(root);
        let mut bom = Bom::merge(graphs, Bom::OF_IMAGE, Scope::All);
        bom.entries[ROOT].purl = self.purl(name);
        bom.unknowns.extend(unknowns);
        Ok(bom)
    }

    fn root(&self, name: &str) -> io::Result<Graph> {
        let mut graph = Graph::new(Ecosystem::Generic, name, &format!("{:?}", self.digest));
        let hash = Hash { alg: "SHA-256".into(), content: self.digest.to_string() };
        graph.packages[ROOT].hashes.push(hash);
        let id = self.config.sha256().map_err(io::Error::other)?;
        graph.properties.push(Property::new("mcpvouch:image-id", format!("{id:?}")));
        Ok(graph)
    }

    fn purl(&self, name: &str) -> String {
        let (above, last) = name.rsplit_once('/').unwrap_or_default();
        let (last, repository) = if above.is_empty() { (name, "") } else { (last, name) };
        let purl = purl::write("oci", &last.to_lowercase(), &format!("{:?}", self.digest), None);
        purl::qualify(purl, &[("repository_url", repository)])
    }
}

fn find_packages(
    layers: &[Layer<'_>],
    blobs: &dyn Blobs,
    working_folder: &str,
) -> io::Result<Findings> {
    let mut tree = Tree::new(layer::read_all(layers, blobs)?)?;
    for _ in 0..=REREADS {
        let mut findings = Findings::default();
        // In this order, since each asks which files those before it have accounted for.
        system::read(&tree, &mut findings);
        python::read(&tree, &mut findings);
        node::read(&tree, working_folder, &mut findings);
        programs::read(&tree, &mut findings);
        unread::note(&tree, &mut findings);
        findings.admit()?;
        let missed: BTreeSet<_> = tree.take_missed()?;
        if missed.is_empty() {
            return Ok(findings);
        }
        tree.add_contents(layer::read_again(layers, blobs, &missed)?);
    }
    Err(limits::exceeded(format!("{REREADS} further passes over its layers, to follow its links")))
}
