//! The scripted server over stdio.

use std::{
    io::Write,
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    task::JoinSet,
};

use crate::{
    methods::{Reply, Server, error, is_request, response},
    script::{Fault, Script},
    wire,
};

pub(crate) async fn serve(server: Arc<Server>) {
    let script = server.script();
    misbehave_at_start(&script);
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let mut answers = JoinSet::new();
    while let Ok(Some(line)) = lines.next_line().await {
        let Ok(message) = serde_json::from_str::<Value>(&line) else { continue };
        let script = server.script();
        script.log(&json!({"body": message}));
        if is_request(&message) {
            answers.spawn(answer(server.clone(), script, message));
        }
        while answers.try_join_next().is_some() {}
    }
    // A request that came just before the end is still answered, unless it is scripted to hang.
    let answered = async { while answers.join_next().await.is_some() {} };
    _ = tokio::time::timeout(Duration::from_secs(1), answered).await;
    answers.detach_all();
    if script.has(Fault::StaysAfterEof) || script.has(Fault::IgnoresSigterm) {
        tokio::time::sleep(Duration::from_secs(120)).await;
    }
}

fn misbehave_at_start(script: &Script) {
    if script.has(Fault::Banner) {
        println!("Server listening on stdio");
    }
    if script.has(Fault::FloodsStderr) {
        eprint!("{}", "a line of the log\n".repeat(100_000));
    }
    #[cfg(unix)]
    if script.has(Fault::IgnoresSigterm) {
        // The handler stays for the life of the process.
        drop(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).unwrap());
    }
    if script.has(Fault::LeavesChild) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        script.note_process(command.arg("linger").stdin(Stdio::null()).spawn().unwrap().id());
    }
}

async fn answer(server: Arc<Server>, script: Script, request: Value) {
    let line = |message: &Value| format!("{message}\n");
    match server.reply(&script, &request, 0).await {
        Reply::Messages(messages) => {
            write(messages.iter().map(line).collect::<String>().as_bytes())
        }
        Reply::Status { status, .. } => {
            let refusal = Err(error(-32000, &format!("Status {status}")));
            write(line(&response(&request["id"], refusal)).as_bytes());
        }
        Reply::Hostile(wire) => {
            wire::chunks(wire, &request["id"], line).for_each(async |chunk| write(&chunk)).await;
        }
    }
}

fn write(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    if stdout.write_all(bytes).and_then(|()| stdout.flush()).is_err() {
        std::process::exit(0);
    }
}
