mod hidden;
mod layers;
mod packages;
mod system;

use serde_json::{Value, json};

use super::fixture::{self, Memory, Tar};
use crate::sbom::Bom;

impl Tar {
    fn folder(self, path: &str) -> Self {
        self.header(b'5', path, "", 0)
    }

    fn symlink(self, path: &str, target: &str) -> Self {
        self.header(b'2', path, target, 0)
    }

    fn hard_link(self, path: &str, target: &str) -> Self {
        self.header(b'1', path, target, 0)
    }

    fn manifest(self, folder: &str, manifest: Value) -> Self {
        self.file(&format!("{folder}/package.json"), manifest.to_string())
    }

    /// An npm package that is installed in /app.
    fn npm(self, name: &str) -> Self {
        self.manifest(
            &format!("app/node_modules/{name}"),
            json!({"name": name, "version": "1.0.0"}),
        )
    }
}

fn tar() -> Tar {
    Tar::default()
}

fn elf(contents: &[u8]) -> Vec<u8> {
    let mut bytes = b"\x7fELF".to_vec();
    bytes.resize(64, 0);
    bytes[16] = 3;
    bytes.extend(contents);
    bytes
}

const SITE: &str = "venv/site-packages";

fn python(layer: Tar, name: &str, more: &str) -> Tar {
    layer.file(
        &format!("{SITE}/{name}-1.0.dist-info/METADATA"),
        format!("Name: {name}\nVersion: 1.0\n{more}"),
    )
}

#[track_caller]
fn read<const N: usize>(layers: [Tar; N]) -> Bom {
    fixture::bom(&layers.map(|layer| layer.0)).unwrap()
}

/// The purls of an image whose BOM is complete.
#[track_caller]
fn purls<const N: usize>(layers: [Tar; N]) -> Vec<String> {
    let bom = read(layers);
    assert_eq!(bom.gaps, [""; 0]);
    bom.purls().map(str::to_owned).collect()
}

#[track_caller]
fn assert_gap<const N: usize>(layers: [Tar; N], expected: &str) {
    let bom = read(layers);
    assert!(
        !bom.is_complete() && bom.gaps.iter().any(|gap| gap.contains(expected)),
        "{:?}",
        bom.gaps
    );
}

/// The names of the packages that one needs.
fn needs<'b>(bom: &'b Bom, name: &str) -> Vec<&'b str> {
    let from = bom.entries.iter().position(|it| it.package.name == name).unwrap();
    bom.needs[from].iter().map(|&to| bom.entries[to].package.name.as_str()).collect()
}
