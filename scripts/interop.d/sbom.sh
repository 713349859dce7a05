# shellcheck shell=bash
# Readers of our bills of materials, a real Go program, and the tool that stamps Rust ones.
need_conda cosign cosign=3.0.4
need_conda scanners syft=1.44 osv-scanner=2.2.2 cargo-auditable
