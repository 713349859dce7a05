//! The example manifests, on a real API server with no nodes.

use std::{
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    support::{Ran, Workspace, installed, project},
    test_server::closed_port,
};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn start(workspace: &Workspace, program: &str, flags: &str) -> Running {
    let mut command = Command::new(installed(&format!("kubernetes/bin/{program}")));
    command.args(flags.split_whitespace()).current_dir(workspace.path("")).stdout(Stdio::null());
    Running(
        command
            .stderr(std::fs::File::create(workspace.path(&format!("{program}.log"))).unwrap())
            .spawn()
            .unwrap(),
    )
}

#[test]
#[ignore = "needs kube-apiserver, etcd and kubectl"]
fn the_manifests_are_accepted_under_the_restricted_level() {
    let workspace = Workspace::new();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    workspace.write("key.pem", identity.signing_key.serialize_pem());
    workspace.write("cert.pem", identity.cert.pem());
    workspace.write("tokens.csv", "made-up,admin,1,system:masters\n");
    let [clients, peers, api] = [closed_port(), closed_port(), closed_port()];
    let (clients, peers) =
        (format!("http://127.0.0.1:{clients}"), format!("http://127.0.0.1:{peers}"));
    let _etcd = start(&workspace, "etcd", &format!(
        "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={clients} --advertise-client-urls={clients}
         --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
    ));
    let _api = start(&workspace, "kube-apiserver", &format!(
        "--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api}
         --endpoint-reconciler-type=none --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv
         --service-account-issuer=https://cluster.example --service-account-key-file=cert.pem
         --service-account-signing-key-file=key.pem --disable-admission-plugins=ServiceAccount"
    ));
    let kubectl = |args: &[&str], input: &str| {
        let mut command = Command::new(installed("kubernetes/bin/kubectl"));
        command.current_dir(workspace.path("")).env_clear().env("HOME", workspace.path(""));
        command.args([
            &format!("--server=https://127.0.0.1:{api}"),
            "--certificate-authority=cert.pem",
            "--token=made-up",
            "--warnings-as-errors",
            "--namespace=mcpvouch",
        ]);
        Ran::fed(command.args(args), input)
    };
    let is_ready = |_| {
        std::thread::sleep(Duration::from_millis(500));
        kubectl(&["get", "--raw", "/readyz"], "").code == Some(0)
    };
    assert!((0..360).any(is_ready), "{}", workspace.read("kube-apiserver.log"));

    let manifest = std::fs::read_to_string(project("examples/kubernetes/fleet.yaml")).unwrap();
    kubectl(&["apply", "--validate=strict", "-f", "-"], &manifest).exits(0);

    // The level is enforced on pods, and no controller runs here to make them.
    let jobs = kubectl(&["get", "cronjobs", "-o", "json"], "").exits(0).json();
    let pod = |spec: &Value| {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "p-"}, "spec": spec})
            .to_string()
    };
    assert_eq!(jobs["items"].as_array().unwrap().len(), 2);
    for job in jobs["items"].as_array().unwrap() {
        let mut spec = job["spec"]["jobTemplate"]["spec"]["template"]["spec"].clone();
        kubectl(&["create", "-f", "-"], &pod(&spec)).exits(0);
        spec["securityContext"]["runAsNonRoot"] = false.into();
        kubectl(&["create", "-f", "-"], &pod(&spec)).exits(1).says("violates PodSecurity");
    }
    let settings = kubectl(&["get", "configmap", "mcpvouch", "-o", "json"], "").exits(0).json();
    workspace.write("c.toml", settings["data"]["config.toml"].as_str().unwrap());
    workspace.run(["config", "validate", "c.toml"]).exits(0);
}
