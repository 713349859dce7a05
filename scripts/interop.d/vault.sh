# shellcheck shell=bash
need_conda vault --skip-run-link-scripts vault=2.0.1
need_conda cosign cosign=3.0.4
need_apt openssl
