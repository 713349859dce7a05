//! An image's files, once its layers are laid over one another.
//!
//! Engines differ on some layers, by their storage driver. There, a file is rather kept than
//! removed, and where one must go the place is noted as ambiguous.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    io, iter,
    rc::Rc,
};

use super::{
    layer::{Content, FileId, Scanned},
    limits::{self, Meter},
    member::{Kind, Member},
};

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";
/// As in Linux.
const LINKS_IN_A_PATH: usize = 40;
const TOP: usize = 0;

pub(super) struct Tree {
    nodes: Vec<Node>,
    contents: HashMap<FileId, Content>,
    /// Paths that an engine may fill otherwise.
    pub(super) ambiguous: Vec<String>,
    /// Files that were asked for, and whose bytes were not kept.
    missed: RefCell<BTreeSet<FileId>>,
    /// Files that were asked for, and whose bytes cannot be had.
    unreadable: RefCell<BTreeSet<usize>>,
    steps: Meter,
    read_bytes: Meter,
    /// Of each entry's real path, which a link may make far longer than its layer spelled it.
    path_bytes: Meter,
}

struct Node {
    name: Box<str>,
    parent: usize,
    depth: usize,
    path_bytes: usize,
    layer: usize,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Folder(BTreeMap<Box<str>, usize>),
    File(File),
    /// Shared with its hard links.
    Symlink(Rc<str>),
}

#[derive(Clone, Copy)]
pub(super) struct File {
    pub(super) id: FileId,
    pub(super) size: u64,
}

impl Tree {
    pub(super) fn new(layers: Vec<Scanned>) -> io::Result<Self> {
        let body = Body::Folder(BTreeMap::new());
        let mut tree = Self {
            nodes: vec![Node {
                name: "".into(),
                parent: TOP,
                depth: 0,
                path_bytes: 0,
                layer: 0,
                body,
            }],
            contents: HashMap::new(),
            ambiguous: Vec::new(),
            missed: RefCell::default(),
            unreadable: RefCell::default(),
            steps: limits::STEPS.meter(),
            read_bytes: limits::READ_BYTES.meter(),
            path_bytes: limits::NAME_BYTES.meter(),
        };
        for (layer, Scanned { members, contents }) in layers.into_iter().enumerate() {
            // A whiteout hides only what lower layers hold, wherever it stands in its own.
            let is_whiteout = |member: &Member| member.name().starts_with(WHITEOUT);
            members.iter().filter(|it| is_whiteout(it)).for_each(|it| tree.white_out(it));
            for (at, member) in members.iter().enumerate().filter(|(_, it)| !is_whiteout(it)) {
                tree.add((layer, at), member)?;
            }
            tree.add_contents(contents);
        }
        Ok(tree)
    }

    /// An overlay follows no link to what it hides, and never hides all of the top folder.
    fn white_out(&mut self, whiteout: &Member) {
        let mut above = whiteout.path.split('/');
        let name = above.next_back().unwrap_or_default();
        let Some(folder) = above.try_fold(TOP, |folder, part| self.child(folder, part)) else {
            return;
        };
        match &mut self.nodes[folder].body {
            Body::Folder(children) if name == OPAQUE && folder != TOP => children.clear(),
            Body::Folder(children) => _ = children.remove(&name[WHITEOUT.len()..]),
            _ => {}
        }
    }

    fn add(&mut self, id @ (layer, _): FileId, member: &Member) -> io::Result<()> {
        let Member { path, kind, size } = member;
        let body = match kind {
            _ if path.is_empty() => return Ok(()),
            Kind::Other => return Ok(()),
            Kind::Folder => Body::Folder(BTreeMap::new()),
            Kind::File => Body::File(File { id, size: *size }),
            Kind::Symlink(target) => Body::Symlink(target.as_str().into()),
            Kind::HardLink(target) => {
                let (above, name) = target.rsplit_once('/').unwrap_or(("", target));
                let linked = self.resolve(TOP, above).and_then(|folder| self.child(folder, name));
                let Some(linked) = linked.filter(|&at| !self.is_folder(at)) else {
                    self.ambiguous.push(format!("/{path}"));
                    return Ok(());
                };
                self.nodes[linked].body.clone()
            }
        };
        let mut above = path.split('/');
        let name = above.next_back().unwrap_or_default();
        let (mut folder, mut is_through_link) = (TOP, false);
        for part in above {
            folder = match self.resolve(folder, part).filter(|&at| self.is_folder(at)) {
                Some(found) => {
                    is_through_link |= self.child(folder, part) != Some(found);
                    found
                }
                None => {
                    self.put(folder, part, layer, Body::Folder(BTreeMap::new()), is_through_link)?
                }
            };
        }
        self.put(folder, name, layer, body, is_through_link).map(drop)
    }

    /// A folder merges with the folder that is there. Anything else takes its place.
    fn put(
        &mut self,
        folder: usize,
        name: &str,
        layer: usize,
        body: Body,
        is_through_link: bool,
    ) -> io::Result<usize> {
        let is_folder = matches!(body, Body::Folder(_));
        if let Some(old) = self.child(folder, name) {
            if is_folder && self.is_folder(old) {
                return Ok(old);
            }
            // On an overlay, a layer sees no lower link, and a folder that it made twice merges
            // with the lower one after all.
            if is_through_link || (is_folder && self.nodes[old].layer == layer) {
                self.ambiguous.push(Entry { tree: self, at: old }.path());
            }
        }
        let (at, depth) = (self.nodes.len(), self.nodes[folder].depth + 1);
        limits::ENTRIES.admit(at as u64)?;
        if depth > limits::DEPTH {
            return Err(limits::exceeded(format!("{} nested folders", limits::DEPTH)));
        }
        let path_bytes = self.nodes[folder].path_bytes + usize::from(folder != TOP) + name.len();
        if path_bytes > limits::PATH_BYTES {
            return Err(limits::exceeded(format!("{} bytes in a path", limits::PATH_BYTES)));
        }
        self.path_bytes.add(path_bytes as u64)?;
        self.nodes.push(Node { name: name.into(), parent: folder, depth, path_bytes, layer, body });
        if let Body::Folder(children) = &mut self.nodes[folder].body {
            children.insert(name.into(), at);
        }
        Ok(at)
    }

    pub(super) fn add_contents(&mut self, contents: Vec<(FileId, Content)>) {
        self.contents.extend(contents);
    }

    /// Ends a reading of the tree, which counts only if it missed nothing and met no limit.
    pub(super) fn take_missed(&mut self) -> io::Result<BTreeSet<FileId>> {
        self.steps.add(0)?;
        std::mem::replace(&mut self.read_bytes, limits::READ_BYTES.meter()).add(0)?;
        Ok(self.missed.take())
    }

    pub(super) fn unreadable(&self) -> Vec<Entry<'_>> {
        self.unreadable.borrow().iter().map(|&at| Entry { tree: self, at }).collect()
    }

    pub(super) fn top(&self) -> Entry<'_> {
        Entry { tree: self, at: TOP }
    }

    fn is_folder(&self, at: usize) -> bool {
        matches!(self.nodes[at].body, Body::Folder(_))
    }

    fn child(&self, folder: usize, name: &str) -> Option<usize> {
        match &self.nodes[folder].body {
            Body::Folder(children) => children.get(name).copied(),
            _ => None,
        }
    }

    /// As the kernel would inside the container.
    fn resolve(&self, from: usize, path: &str) -> Option<usize> {
        self.resolve_within(from, path, &mut { LINKS_IN_A_PATH })
    }

    fn resolve_within(&self, from: usize, path: &str, links: &mut usize) -> Option<usize> {
        path.split('/').try_fold(if path.starts_with('/') { TOP } else { from }, |at, part| {
            self.steps.add(1).ok()?;
            let child = match part {
                "" | "." => return Some(at),
                ".." => return Some(self.nodes[at].parent),
                _ => self.child(at, part)?,
            };
            let Body::Symlink(target) = &self.nodes[child].body else { return Some(child) };
            *links = links.checked_sub(1)?;
            self.resolve_within(at, target, links)
        })
    }
}

/// A file, a folder or a link in the tree.
#[derive(Clone, Copy)]
pub(super) struct Entry<'t> {
    tree: &'t Tree,
    /// Tells it from every other entry.
    pub(super) at: usize,
}

impl<'t> Entry<'t> {
    pub(super) fn name(self) -> &'t str {
        &self.tree.nodes[self.at].name
    }

    pub(super) fn path(self) -> String {
        let mut names: Vec<&str> = self.ancestors().map(Self::name).collect();
        names.reverse();
        if self.at == TOP { "/".to_owned() } else { names.join("/") }
    }

    /// The top folder is its own parent.
    pub(super) fn parent(self) -> Self {
        Self { at: self.tree.nodes[self.at].parent, ..self }
    }

    /// Itself, then each folder above it.
    pub(super) fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |entry| (entry.at != TOP).then(|| entry.parent()))
    }

    /// In the order of their names.
    pub(super) fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        let children = match &self.tree.nodes[self.at].body {
            Body::Folder(children) => Some(children.values()),
            _ => None,
        };
        children.into_iter().flatten().map(move |&at| Self { at, ..self })
    }

    /// Itself and all below it, through no link. What a folder holds comes straight after it.
    pub(super) fn walk(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        iter::from_fn(move || pending.pop().inspect(|it| pending.extend(it.children().rev())))
    }

    /// What lies at a path from here, through any links.
    pub(super) fn get(self, path: &str) -> Option<Self> {
        Some(Self { at: self.tree.resolve(self.at, path)?, ..self })
    }

    /// Itself, or what it links to.
    pub(super) fn followed(self) -> Option<Self> {
        self.parent().get(self.name())
    }

    pub(super) fn is_folder(self) -> bool {
        self.tree.is_folder(self.at)
    }

    pub(super) fn file(self) -> Option<File> {
        match self.tree.nodes[self.at].body {
            Body::File(file) => Some(file),
            _ => None,
        }
    }

    pub(super) fn content(self) -> Option<&'t Content> {
        self.tree.contents.get(&self.file()?.id)
    }

    /// Where a file gives `None`, the tree has noted that, and the caller need not.
    pub(super) fn bytes(self) -> Option<&'t [u8]> {
        self.bytes_within(limits::FILE_BYTES)
    }

    pub(super) fn bytes_within(self, limit: u64) -> Option<&'t [u8]> {
        let File { id, size, .. } = self.file()?;
        match self.content() {
            _ if size == 0 => return Some(&[]),
            Some(Content::Bytes(bytes)) if size <= limit => {
                return self.tree.read_bytes.add(size).ok().map(|()| &**bytes);
            }
            None if size <= limit => {
                self.tree.read_bytes.add(size).ok()?;
                self.tree.missed.borrow_mut().insert(id);
            }
            _ => _ = self.tree.unreadable.borrow_mut().insert(self.at),
        }
        None
    }

    /// Old packages have their authors' names in other encodings.
    pub(super) fn text(self) -> Option<Cow<'t, str>> {
        Some(encoding_rs::UTF_8.decode_with_bom_removal(self.bytes()?).0)
    }
}
