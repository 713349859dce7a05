# shellcheck shell=bash
# Go programs in ELF, Mach-O and PE, a Rust one built with cargo-auditable, and two readers of
# bills of materials.
need_conda cosign cosign=3.0.4
need_npm esbuild --force @esbuild/darwin-arm64@0.25.10 @esbuild/win32-x64@0.25.10
need_pip auditable uv==0.13.15
need_conda scanners syft=1.44 osv-scanner=2.2.2
