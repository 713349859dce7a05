//! The `mcpvouch` command.

fn main() -> std::process::ExitCode {
    mcpvouch::cli::main()
}
