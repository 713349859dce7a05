# shellcheck shell=bash
# An admission controller's CLI, and what it takes to put an attested image before it.
need_conda kyverno kyverno-cli=1.17.1
need_conda containers podman=5.8.2 crane=0.21.6
need_apt docker-registry iproute2
