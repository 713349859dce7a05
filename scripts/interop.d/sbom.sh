# shellcheck shell=bash
# A real Go program, a Rust one built with cargo-auditable, and two readers of bills of materials.
need_conda cosign cosign=3.0.4
need_conda auditable ripgrep=15.1.0
need_conda scanners syft=1.44 osv-scanner=2.2.2
