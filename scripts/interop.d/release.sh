# shellcheck shell=bash
# Linters of our workflows, scripts and dependencies.
need_conda linters actionlint=1.7.12 shellcheck=0.11.0 cargo-deny=0.19.0
