# shellcheck shell=bash
need_conda cosign cosign=3.0.4
need_npm sigstore @sigstore/mock@0.13.0
