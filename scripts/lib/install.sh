# shellcheck shell=bash
# Installers for scripts/interop and scripts/bench. Each fills one folder under $MCPVOUCH_INTEROP,
# and does nothing when that folder already holds the same pins.

export MCPVOUCH_INTEROP=${MCPVOUCH_INTEROP:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/.interop}
mkdir -p "$MCPVOUCH_INTEROP"

install_once() {
  local installer=$1 folder=$MCPVOUCH_INTEROP/$2
  shift 2
  (
    flock 9
    [ "$(cat "$folder/.pins" 2>/dev/null)" != "$*" ] || exit 0
    echo "installing $*" >&2
    rm -rf "$folder"
    "$installer" "$folder" "$@" >&2
    echo "$*" >"$folder/.pins"
  ) 9>"$folder.lock"
}

with_conda() {
  command -v micromamba >/dev/null || { echo "install micromamba, then run this again"; return 1; }
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

with_npm() {
  mkdir -p "$1"
  PATH=$MCPVOUCH_INTEROP/node/bin:$PATH npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$@"
}

with_pip() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}"
}

# need_conda FOLDER SPEC...: programs in FOLDER/bin.
need_conda() { install_once with_conda "$@"; }

# Puts first on the PATH a Rust that has the standard library for Windows and macOS, and its source.
use_cross_rust() {
  need_conda rust-cross {rust,rust-std-x86_64-pc-windows-msvc,rust-std-aarch64-apple-darwin,rust-src}=1.96.0
  export PATH=$MCPVOUCH_INTEROP/rust-cross/bin:$PATH
}

# need_npm FOLDER SPEC...: packages in FOLDER/node_modules, and Node in node/bin.
need_npm() {
  need_conda node 'nodejs=24'
  install_once with_npm "$@"
}

# need_pip FOLDER SPEC...: a virtual environment in FOLDER.
need_pip() { install_once with_pip "$@"; }

# need_apt PACKAGE...: Debian packages, system-wide.
need_apt() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get --quiet=2 update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet=2 --yes \
    -o DPkg::Lock::Timeout=600 --no-install-recommends install "$@" >/dev/null
}
