//! Sigstore's KMS plug-in protocol: a call is `sigstore-kms-SCHEME v1 JSON`, with the message on
//! standard input and the answer on standard output.

use std::{
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::{Value, json};
use sigstore_types::DerPublicKey;
use tokio::{
    io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStderr, Command},
    time::timeout,
};

use super::{Input, KeyUri};
use crate::{
    base::{digest::Digest, escape, programs, words},
    sign::uri::masked,
};

const PROTOCOL: &str = "v1";
/// Long enough for a person to type a PIN or touch a key.
const CALL_TIME: Duration = Duration::from_secs(120);
/// How long to wait for the end of standard error, which an agent that it started may hold open.
const LAST_WORDS_TIME: Duration = Duration::from_millis(200);
const ANSWER_BYTES: usize = 1024 * 1024;
const SHOWN_STDERR_BYTES: u64 = 16 * 1024;
const SHOWN_STDERR_LINES: usize = 100;
const ERROR_CHARS: usize = 1000;
/// The protocol numbers hashes as Go's `crypto.Hash` does.
const NO_HASH: u8 = 0;
const SHA256: u8 = 5;
const BUILT_INTO_COSIGN: [&str; 6] = ["awskms", "gcpkms", "azurekms", "k8s", "gitlab", "pkcs11"];

pub(super) struct Plugin {
    name: String,
    program: PathBuf,
    resource: String,
    /// Those in the resource, which a plug-in may quote when it fails.
    secrets: Vec<String>,
}

impl Plugin {
    pub(super) fn find(uri: KeyUri<'_>) -> anyhow::Result<Self> {
        let name = format!("sigstore-kms-{}", uri.scheme);
        let Some(program) = programs::find(&name) else {
            let advice = match BUILT_INTO_COSIGN.iter().any(|scheme| uri.has_scheme(scheme)) {
                true => {
                    "cosign has this kind of key built in, and ships no plug-in for it; install one, \
                     or sign the statement with `cosign attest-blob`, whose bundles verify here"
                }
                false => "install that plug-in, or name a file, env://VAR or hashivault://NAME",
            };
            bail!("there is no program {name} on PATH; {advice}");
        };
        Ok(Self { name, program, resource: uri.resource.to_owned(), secrets: uri.secrets() })
    }

    pub(super) async fn public_key(&self) -> anyhow::Result<DerPublicKey> {
        let options = json!({"publicKeyOptions": {"rpcOptions": rpc_options()}});
        let pem = self.call("publicKey", options, SHA256, b"", "publicKeyPEM").await?;
        let key = DerPublicKey::from_pem(&String::from_utf8_lossy(&pem)).ok();
        key.with_context(|| format!("{} gave no PEM public key", self.name))
    }

    pub(super) async fn sign(&self, message: &[u8], input: Input) -> anyhow::Result<Vec<u8>> {
        let (hash, digest) = match input {
            Input::Sha256 => (SHA256, Some(BASE64.encode(Digest::of(message).as_bytes()))),
            Input::WholeMessage => (NO_HASH, None),
        };
        let options = json!({"signOptions": {
            "rpcOptions": rpc_options(),
            "messageOptions": {"digest": digest, "hashFunc": hash},
        }});
        self.call("signMessage", options, hash, message, "signature").await
    }

    /// The bytes in one member of the method's answer.
    async fn call(
        &self,
        method: &str,
        options: Value,
        hash: u8,
        message: &[u8],
        member: &str,
    ) -> anyhow::Result<Vec<u8>> {
        let arguments = json!({
            "initOptions": {
                "ctxDeadline": jiff::Timestamp::now() + CALL_TIME,
                "protocolVersion": PROTOCOL,
                "keyResourceID": self.resource,
                "hashFunc": hash,
                "rpcOptions": rpc_options(),
            },
            "methodName": method,
            method: options,
        });
        let mut command = Command::new(&self.program);
        command.arg(PROTOCOL).arg(arguments.to_string());
        let name = &self.name;
        let (status, printed) = run(name, command, message, &self.secrets, CALL_TIME).await?;
        // The protocol gives the exit status no meaning where there is an answer.
        let answer: Value = serde_json::from_slice(&printed).unwrap_or_default();
        if let Some(said) = answer["errorMessage"].as_str().filter(|said| !said.is_empty()) {
            bail!("{name} failed: {}", escape::excerpt(&masked(said, &self.secrets), ERROR_CHARS));
        }
        let bytes = answer[method][member].as_str().and_then(|text| BASE64.decode(text).ok());
        bytes.with_context(|| format!("{name} ended ({status}) with no answer to {method}"))
    }
}

/// Both are optional, but cosign always sends them, and a plug-in may count on that.
fn rpc_options() -> Value {
    json!({"keyVersion": "", "remoteVerification": false})
}

/// The exit status and standard output. The plug-in stays in our process group, so that it can
/// ask at the terminal and Ctrl-C reaches it.
async fn run(
    name: &str,
    mut command: Command,
    message: &[u8],
    secrets: &[String],
    time_limit: Duration,
) -> anyhow::Result<(ExitStatus, Vec<u8>)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), stderr) = pipes.expect("all three are piped");
    let showing = tokio::spawn(show(name.to_owned(), secrets.to_vec(), stderr));
    let feed = async move {
        // One that fails early reads nothing, and its answer says why.
        _ = stdin.write_all(message).await;
        anyhow::Ok(())
    };
    let finish = async {
        let mut printed = Vec::new();
        stdout.take(ANSWER_BYTES as u64 + 1).read_to_end(&mut printed).await?;
        ensure!(printed.len() <= ANSWER_BYTES, "{name} printed over {}", words::size(ANSWER_BYTES));
        Ok((child.wait().await?, printed))
    };
    let outcome = timeout(time_limit, async { tokio::try_join!(feed, finish) }).await;
    _ = timeout(LAST_WORDS_TIME, showing).await;
    let late = |_| anyhow!("{name} did not finish in {}", humantime::format_duration(time_limit));
    Ok(outcome.map_err(late)??.1)
}

/// Shows each line as it comes, since it may ask a person to act.
async fn show(name: String, secrets: Vec<String>, mut stderr: ChildStderr) -> io::Result<u64> {
    let mut lines = BufReader::new((&mut stderr).take(SHOWN_STDERR_BYTES)).split(b'\n');
    for _ in 0..SHOWN_STDERR_LINES {
        let Some(line) = lines.next_segment().await? else { break };
        let line = masked(&String::from_utf8_lossy(&line), &secrets);
        tracing::warn!("{name}: {}", escape::line(line.trim_end()));
    }
    io::copy(&mut stderr, &mut io::sink()).await
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    async fn shell(script: &str, message: &[u8], limit: Duration) -> anyhow::Result<Vec<u8>> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        Ok(run("it", command, message, &[], limit).await?.1)
    }

    #[tokio::test]
    async fn one_that_hangs_is_given_up() {
        for script in ["exec sleep 60", "exec sleep 60 >&- 2>&-"] {
            let error = shell(script, b"", Duration::from_millis(100)).await.unwrap_err();
            assert_eq!(error.to_string(), "it did not finish in 100ms");
        }
    }

    #[tokio::test]
    async fn no_full_pipe_holds_it_up() {
        let message = vec![b'a'; 500_000];
        let noisy_echo = "head -c 500000 /dev/zero >&2; cat";
        assert_eq!(shell(noisy_echo, &message, CALL_TIME).await.unwrap(), message);
        assert_eq!(shell("echo unread", &message, CALL_TIME).await.unwrap(), b"unread\n");
    }
}
