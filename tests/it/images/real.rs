//! The whole path with programs that we did not write: podman, two registries, Vault and cosign.

use std::{
    net::TcpStream,
    path::PathBuf,
    thread::sleep,
    time::{Duration, Instant},
};

use super::*;
use crate::{
    support::{BINARY, Daemon, installed, vault::Vault},
    test_server::{TestServer, closed_port},
};

const COSIGN_SIGNS: &str = "-y --signing-config config.json --trusted-root root.json";
const COSIGN_VERIFIES: &str = "--insecure-ignore-tlog --trusted-root root.json";
const TYPE: &str = "urn:mcpvouch:evaluation:v1";

/// Node with its libraries, and the reference servers.
const ROOT_FILES: &str = r#"set -e
mkdir -p image/root && cd image
cp --parents --dereference $(ldd "$1" | grep -o '/[^ ]*') "$1" root
cp -r "$2" root/node_modules
printf 'FROM scratch\nCOPY root /\nENTRYPOINT ["%s", "%s"]\n' "$1" \
  /node_modules/@modelcontextprotocol/server-memory/dist/index.js >Containerfile
"#;

/// Gives podman a store of its own in a home folder, and no network. Returns its variables.
pub(crate) fn set_up_podman(home: &Workspace) -> [(&'static str, PathBuf); 2] {
    let [graph, run, state] = ["graph", "run", "state"].map(|it| json!(home.path(it)));
    let storage = format!("[storage]\ndriver = 'vfs'\ngraphroot = {graph}\nrunroot = {run}\n");
    let engine = "cgroup_manager = 'cgroupfs'\nevents_logger = 'none'\nruntime = 'runc'";
    let settings = format!("[containers]\nnetns = 'none'\n[engine]\n{engine}\ntmp_dir = {state}\n");
    let policy = json!({"default": [{"type": "insecureAcceptAnything"}]});
    home.write(".config/containers/policy.json", policy.to_string());
    [
        ("CONTAINERS_STORAGE_CONF", home.write("storage.conf", storage)),
        ("CONTAINERS_CONF", home.write("containers.conf", settings)),
    ]
}

struct Site {
    _registry: Daemon,
    folder: Workspace,
    repository: String,
    podman: [(&'static str, PathBuf); 2],
    vault: Option<Vault>,
}

impl Site {
    /// Debian's registry has no referrers API, and cue's has.
    fn start(lists_referrers: bool) -> Self {
        let (folder, address) = (crate::gate::with_keys(), format!("127.0.0.1:{}", closed_port()));
        let storage = json!({"inmemory": {}, "delete": {"enabled": true}});
        let settings = json!({"version": "0.1", "storage": storage, "http": {"addr": address}});
        folder.write("registry.yaml", settings.to_string());
        let serve = match lists_referrers {
            true => format!("'{}' mod registry {address}", installed("cue/bin/cue").display()),
            false => "docker-registry serve registry.yaml".to_owned(),
        };
        let mut command = Command::new("sh");
        command.args(["-c", &format!("echo started; exec {serve} >registry.log 2>&1")]);
        command.current_dir(folder.path("")).env("HOME", folder.path(""));
        let (_registry, began) = (Daemon::start(&mut command, "started").0, Instant::now());
        while TcpStream::connect(&address).is_err() {
            assert!(began.elapsed() < Duration::from_secs(60), "{}", folder.read("registry.log"));
            sleep(Duration::from_millis(50));
        }
        let (repository, podman) = (format!("{address}/team/notes"), set_up_podman(&folder));
        let site = Self { _registry, folder, repository, podman, vault: None };
        site.run("cosign trusted-root create --out root.json").exits(0);
        site.run("cosign signing-config create --out config.json").exits(0);
        site
    }

    /// `REPO` in the line is the repository's name.
    fn command(&self, line: &str) -> Command {
        let line = line.replace("REPO", &self.repository);
        let mut words = line.split_whitespace();
        let program = words.next().filter(|it| *it != "mcpvouch").unwrap_or(BINARY);
        let [containers, cosign] = ["containers/bin", "cosign/bin"].map(installed);
        let mut command = Command::new(program);
        command.args(words).current_dir(self.folder.path("")).env_clear();
        command.env("PATH", format!("{}:{}:/usr/bin:/bin", containers.display(), cosign.display()));
        command.env("HOME", self.folder.path(""));
        command.envs(self.podman.clone());
        command.envs(["COSIGN_PASSWORD", "MCPVOUCH_KEY_PASSWORD"].map(|it| (it, "test password")));
        self.vault.iter().for_each(|vault| _ = vault.point(&mut command));
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// An image of one file, by its digest.
    fn push(&self, tag: &str) -> String {
        self.folder.write("content", tag);
        self.run("tar cf layer.tar content").exits(0);
        self.run(&format!("crane append --oci-empty-base -f layer.tar -t REPO:bare-{tag}"))
            .exits(0);
        let platform = Platform::host();
        let line = format!("crane mutate --set-platform {platform} -t REPO:{tag} REPO:bare-{tag}");
        self.run(&line).exits(0).stdout.trim().to_owned()
    }

    /// Writes `NAME.json` about the image, and its predicate alone to `NAME.predicate.json`.
    fn attest(&self, name: &str, image: &str, script: Value) {
        let server = TestServer::http(script);
        let check =
            format!("mcpvouch check --samples 1 --output json --exit-zero {}", server.url());
        self.folder.write("report.json", self.run(&check).exits(0).stdout);
        let statement =
            self.run(&format!("mcpvouch attest report.json --artifact {image}")).exits(0);
        self.folder
            .write(&format!("{name}.predicate.json"), statement.json()["predicate"].to_string());
        self.folder.write(&format!("{name}.json"), statement.stdout);
    }
}

#[test]
#[ignore = "needs podman, docker-registry, Vault, cosign and server-memory"]
fn a_real_image_is_approved_with_a_key_in_vault_and_gated_by_its_tag() {
    let site = Site { vault: Some(Vault::start()), ..Site::start(false) };
    let vault = site.vault.as_ref().unwrap();
    vault.create_key("ci", "ecdsa-p256");
    let files = ["node/bin/node", "servers/node_modules"].map(installed);
    Ran::of(site.command("sh -c").args([ROOT_FILES, "sh"]).args(files)).exits(0);
    site.run("podman build --quiet --network none --tag built image").exits(0);
    site.run("podman push --quiet --tls-verify=false built REPO:1").exits(0);
    site.run("podman rmi --all").exits(0);
    let pinned =
        site.run("crane digest --full-ref REPO:1").exits(0).stdout.trim().replace(":1@", "@");

    site.run("mcpvouch keygen --from hashivault://ci --out vault").exits(0);
    let started = "--sandbox --stdio-set MEMORY_FILE_PATH=/tmp/memory.jsonl";
    let approve = format!(
        "mcpvouch approve --image REPO:1 {started} --samples 1 --key hashivault://ci --attach"
    );
    site.run(&approve).exits(0).says(&pinned);
    let gate = "mcpvouch verify oci://REPO:1 --key vault.pub --max-fail 0 --require-observed";
    site.run(&format!("{gate} --live {started}")).exits(0).says(&pinned);
    let by_cosign =
        format!("cosign verify-attestation --key vault.pub --type {TYPE} {COSIGN_VERIFIES} REPO:1");
    site.run(&by_cosign).exits(0);
    site.run("mcpvouch sbom oci://REPO:1").exits(0).says("server-memory@2026.8.31");

    let opening = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "e", "version": "1"}});
    let session = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ];
    let mut guard =
        site.command(&format!("mcpvouch run oci://REPO:1 --key vault.pub --max-fail 0 {started}"));
    Ran::fed(&mut guard, session.map(|it| format!("{it}\n")).concat()).exits(0).says("read_graph");
    assert_eq!(site.run("podman ps --all --quiet").exits(0).stdout, "");

    site.push("1");
    site.run(gate).exits(1).says("no bundle");
    site.run(&by_cosign).exits(1);
    vault.seal();
    site.run(&approve).exits(1).says("sealed");
}

#[test]
#[ignore = "needs docker-registry, cue, crane and cosign"]
fn cosign_and_we_read_what_the_other_attaches_with_and_without_the_referrers_api() {
    for lists_referrers in [true, false] {
        let site = Site::start(lists_referrers);
        site.run("cosign generate-key-pair --output-key-prefix team").exits(0);
        let gate = |tag: &str| {
            site.run(&format!("mcpvouch verify oci://REPO:{tag} --key team.pub --max-fail 0"))
        };
        let by_cosign = |key: &str| {
            site.run(&format!("cosign verify-attestation --key {key}.pub --type {TYPE} {COSIGN_VERIFIES} REPO:ours"))
        };

        // cosign's signature of the image comes first, and must survive our change of the list.
        let image = site.push("ours");
        site.run(&format!("cosign sign --key team.key {COSIGN_SIGNS} {image}")).exits(0);
        gate("ours").exits(1).says("no bundle");
        site.attest("good", &image, json!({}));
        site.run("mcpvouch sign good.json --key team.key --attach REPO:ours").exits(0);
        by_cosign("team").exits(0);
        by_cosign("other").exits(1);
        site.run(&format!("cosign verify --key team.pub {COSIGN_VERIFIES} REPO:ours")).exits(0);
        let signed = "--predicate-type https://sigstore.dev/cosign/sign/v1";
        site.run(&format!("mcpvouch verify-artifact oci://REPO:ours --key team.pub {signed}"))
            .exits(0);
        gate("ours").exits(0).says(&image);
        let tags = site.run("crane ls REPO").exits(0).stdout;
        assert_eq!(tags.contains("sha256-"), !lists_referrers, "{tags}");

        let image = site.push("theirs");
        site.attest("good", &image, json!({}));
        site.run("mcpvouch sign good.json --key team.key --bundle good.bundle.json").exits(0);
        site.run(&format!("cosign attach attestation --attestation good.bundle.json {image}"))
            .exits(0);
        gate("theirs").exits(0);
        // `cosign attest` writes the statement itself, with the image as its only subject.
        for (name, script, code) in [("bad", faulty(), 2), ("mended", json!({}), 0)] {
            site.attest(name, &image, script);
            let predicate = format!("--predicate {name}.predicate.json --type {TYPE}");
            site.run(&format!("cosign attest --key team.key {COSIGN_SIGNS} {predicate} {image}"))
                .exits(0);
            gate("theirs").exits(code).says(&image);
        }
    }
}
