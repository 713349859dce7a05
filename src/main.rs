//! The `mcpvouch` command.

use std::{panic, process::ExitCode, thread};

/// What the first thread has on Linux and macOS. On Windows it has an eighth of that.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    if cfg!(windows)
        && let Ok(roomy) = thread::Builder::new().stack_size(STACK_BYTES).spawn(mcpvouch::cli::main)
    {
        return roomy.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
    }
    mcpvouch::cli::main()
}
