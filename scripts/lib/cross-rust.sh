# shellcheck shell=bash
# Puts first on the PATH a Rust that has the standard library for Windows and macOS, and its source.

# shellcheck source=scripts/lib/install.sh
. "$(dirname "${BASH_SOURCE[0]}")/install.sh"
need_conda rust-cross {rust,rust-src,rust-std-x86_64-pc-windows-msvc,rust-std-aarch64-apple-darwin}=1.96.0
export PATH=$MCPVOUCH_INTEROP/rust-cross/bin:$PATH
