//! An image in a file: an OCI layout in a tar, or what `docker save` writes.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Config, Image,
    compression::{self, Compression, Stream},
    limits,
    member::{self, Kind, Member},
    parse_as_engines_do,
};
use crate::{
    base::{digest::Digest, escape, files},
    image::{
        Platform,
        blobs::{Blobs, Checked},
        manifest::{self, Descriptor, MANIFEST_BYTES, Manifest},
    },
    sbom::Bom,
};

const INDEX: &str = "index.json";
const DOCKER_INDEX: &str = "manifest.json";
const MEMBERS: usize = 20_000;
/// Of an image whose archive gives none. The file's name would differ between copies.
const NO_NAME: &str = "image";

impl Bom {
    /// Whether a file starts as a tar does, or as a compressed one.
    pub fn is_image_archive(path: &Path) -> bool {
        let mut start = Vec::new();
        path.is_file()
            && File::open(path).and_then(|file| file.take(262).read_to_end(&mut start)).is_ok()
            && (start.get(257..) == Some(b"ustar") || Compression::of(&start) != Compression::None)
    }
}

pub(super) fn read(path: &Path, platform: Option<&Platform>) -> io::Result<Bom> {
    let mut archive = Archive::open(path)?;
    let saved = archive.saved_images()?;
    let (name, image) = match (archive.small(INDEX)?, &saved[..]) {
        (Some(index), _) => {
            let (name, root) = archive.root(&index)?;
            let image = Image::find(&root, &archive, platform)?;
            // Docker loads by either file, as its image store is set up. Its own names only one
            // platform of several.
            let is_other = |it: &Saved| {
                archive.describe(&it.config).is_ok_and(|it| it.digest != image.config.digest)
            };
            if platform.is_none() && saved.iter().any(is_other) {
                return Err(io::Error::other(format!(
                    "its {INDEX} and {DOCKER_INDEX} lead to different images; name the platform, \
                     or save the one image again"
                )));
            }
            (name.or_else(|| saved.first()?.name()), image)
        }
        (None, [only]) => (only.name(), archive.saved_image(only)?),
        (None, []) => {
            return Err(io::Error::other(format!(
                "it is an archive with no {INDEX} or {DOCKER_INDEX}, so it holds no image; write \
                 one with `docker save` or `podman save`, and not `export`"
            )));
        }
        (None, _) => return Err(several_images()),
    };
    image.to_bom(name.as_deref().map_or(NO_NAME, repository), &archive, platform)
}

/// A reference without its tag and digest.
fn repository(reference: &str) -> &str {
    let name = reference.split('@').next().unwrap_or_default();
    let name = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |it| it.0);
    let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-:/".contains(&it));
    if is_plain && (1..=255).contains(&name.len()) { name } else { NO_NAME }
}

fn several_images() -> io::Error {
    io::Error::other("it holds several images; save the one that you mean alone")
}

/// An entry of Docker's own index.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

impl Saved {
    fn name(&self) -> Option<String> {
        self.repo_tags.as_ref()?.first().cloned()
    }
}

struct Archive<'p> {
    path: &'p Path,
    /// Each member by its path, with where its data starts.
    members: HashMap<String, (Member, u64)>,
    /// The path of each blob that is not named by its digest.
    blobs: HashMap<String, String>,
}

impl<'p> Archive<'p> {
    fn open(path: &'p Path) -> io::Result<Self> {
        if !std::fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file; name an image archive"));
        }
        let mut stream = BufReader::new(Cursor::open(path)?);
        let position = |it: &BufReader<Cursor>| it.get_ref().position - it.buffer().len() as u64;
        let mut members = HashMap::new();
        for _ in 0..MEMBERS {
            let Some(member) = Member::next(&mut stream)? else {
                return Ok(Self { path, members, blobs: HashMap::new() });
            };
            let start = position(&stream);
            limits::BYTES.admit(start.saturating_add(member.size))?;
            let next = start + member.size + member.padding();
            let buffered = (next - start).min(stream.buffer().len() as u64);
            stream.consume(buffered as usize);
            if stream.buffer().is_empty()
                && stream.get_mut().advance_to(next)? < start + member.size
            {
                let name = escape::quote(&member.path);
                return Err(io::Error::other(format!("it is truncated: it ends inside {name}")));
            }
            members.insert(member.path.clone(), (member, start));
        }
        Err(io::Error::other(format!("it has over {MEMBERS} members, so it is no image archive")))
    }

    /// Where a file's data starts, and its size. Docker writes a repeated layer as a link.
    fn locate(&self, path: &str) -> Option<(u64, u64)> {
        let mut path = member::clean(path);
        for _ in 0..8 {
            let (member, start) = self.members.get(&path)?;
            path = match &member.kind {
                Kind::File => return Some((*start, member.size)),
                Kind::HardLink(target) => target.clone(),
                Kind::Symlink(target) => member::clean(&format!("{path}/../{target}")),
                Kind::Folder | Kind::Other => return None,
            };
        }
        None
    }

    fn member(&self, path: &str) -> io::Result<io::Take<Cursor>> {
        let (start, size) = self.locate(path).ok_or_else(|| {
            let path = escape::excerpt(path, 200);
            io::Error::other(format!(
                "it lacks {path}; it may have been saved for another platform"
            ))
        })?;
        let mut cursor = Cursor::open(self.path)?;
        cursor.advance_to(start)?;
        Ok(cursor.take(size))
    }

    fn small(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.locate(path).map(|_| files::read_from(self.member(path)?, MANIFEST_BYTES)).transpose()
    }

    fn describe(&self, path: &str) -> io::Result<Descriptor> {
        let member = self.member(path)?;
        let size = member.limit();
        let digest = format!("{:?}", Digest::from_reader(member)?);
        Ok(Descriptor { digest, size, ..Descriptor::default() })
    }

    fn saved_images(&self) -> io::Result<Vec<Saved>> {
        let Some(bytes) = self.small(DOCKER_INDEX)? else { return Ok(Vec::new()) };
        let saved: Vec<Saved> = parse_as_engines_do(DOCKER_INDEX, &bytes)?;
        if saved.len() > 16 { Err(several_images()) } else { Ok(saved) }
    }

    /// The older form has no manifest, so the image goes by the digest of its configuration.
    fn saved_image(&mut self, saved: &Saved) -> io::Result<Image> {
        let paths = saved.layers.as_deref().unwrap_or_default();
        limits::admit_count(paths.len())?;
        let bytes = files::read_from(self.member(&saved.config)?, MANIFEST_BYTES)?;
        let config = Descriptor::of("", &bytes);
        self.blobs.insert(config.digest.clone(), saved.config.clone());
        let (mut layers, sizes) = (Vec::new(), limits::BYTES.meter());
        for (path, diff_id) in paths.iter().zip(Config::parse(&bytes)?.diff_ids(paths.len())?) {
            let member = self.member(path)?;
            let size = member.limit();
            sizes.add(size)?;
            let layer = match compression::decode(member)?.0 {
                Compression::None => {
                    Descriptor { digest: diff_id.clone(), size, ..Descriptor::default() }
                }
                _ => self.describe(path)?,
            };
            self.blobs.insert(layer.digest.clone(), path.clone());
            layers.push(layer);
        }
        Ok(Image { digest: Digest::of(&bytes), config, layers })
    }

    /// The one image of a layout, and its name. The layout's own index counts as that image where
    /// it lists one for each of several platforms.
    fn root(&mut self, index: &[u8]) -> io::Result<(Option<String>, Descriptor)> {
        let Manifest::Index(listed) = Manifest::parse(index).map_err(io::Error::other)? else {
            return Err(io::Error::other(format!("its {INDEX} is no index")));
        };
        let document: Value = serde_json::from_slice(index)?;
        let note = |at: usize, key: &str| document["manifests"][at]["annotations"][key].as_str();
        let mut seen = HashSet::new();
        let images: Vec<usize> = (0..listed.len())
            .filter(|&at| note(at, "io.containerd.manifest.subject").is_none())
            .filter(|&at| manifest::runnable(&listed[at..=at]).next().is_some())
            .filter(|&at| seen.insert(&listed[at].digest))
            .collect();
        let platforms: HashSet<String> = images
            .iter()
            .filter_map(|&at| Some(listed[at].platform.as_ref()?.to_string()))
            .collect();
        let root = match images[..] {
            [] => return Err(io::Error::other(format!("its {INDEX} lists no image"))),
            [only] => listed[only].clone(),
            _ if platforms.len() == images.len() => {
                let root = Descriptor::of("", index);
                self.blobs.insert(root.digest.clone(), INDEX.to_owned());
                root
            }
            _ => return Err(several_images()),
        };
        // The standard annotation often holds a tag alone.
        let whole = note(images[0], "org.opencontainers.image.ref.name")
            .filter(|it| it.contains([':', '/']));
        Ok((note(images[0], "io.containerd.image.name").or(whole).map(str::to_owned), root))
    }
}

impl Blobs for Archive<'_> {
    fn manifest(&self, descriptor: &Descriptor) -> io::Result<Vec<u8>> {
        files::read_from(self.blob(descriptor)?, MANIFEST_BYTES)
    }

    fn blob(&self, descriptor: &Descriptor) -> io::Result<Box<dyn Read + Send + '_>> {
        let usual = format!("blobs/sha256/{}", descriptor.sha256().map_err(io::Error::other)?);
        let path = self.blobs.get(&descriptor.digest).unwrap_or(&usual);
        Ok(Box::new(Checked::new(self.member(path)?, descriptor)?))
    }
}

/// A place in the archive that only moves on. A compressed one is decoded from its start for that.
struct Cursor {
    source: Source,
    position: u64,
}

enum Source {
    Plain(File),
    Compressed(Stream<'static>),
}

impl Cursor {
    fn open(path: &Path) -> io::Result<Self> {
        let source = match compression::decode(File::open(path)?)? {
            (Compression::None, _) => Source::Plain(File::open(path)?),
            (_, stream) => Source::Compressed(stream),
        };
        Ok(Self { source, position: 0 })
    }

    /// Returns how far it came, which is less at the end of the file.
    fn advance_to(&mut self, position: u64) -> io::Result<u64> {
        if let Source::Plain(file) = &mut self.source {
            self.position = file.seek(SeekFrom::Start(position.min(file.metadata()?.len())))?;
        } else {
            let distance = position.saturating_sub(self.position);
            let mut between =
                BufReader::with_capacity(compression::BUFFER_BYTES, self.take(distance));
            member::skip(&mut between, distance)?;
        }
        Ok(self.position)
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.source {
            Source::Plain(file) => file.read(buffer)?,
            Source::Compressed(stream) => stream.read(buffer).map_err(|error| {
                io::Error::other(format!("it is truncated or damaged: {error}"))
            })?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
