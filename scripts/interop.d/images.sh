# shellcheck shell=bash
# An engine, and two registries: Debian's has no referrers API, and the one inside cue has.
need_conda containers podman=5.8.2 crane=0.21.6
need_conda cue cue=0.16.1
need_conda cosign cosign=3.0.4
need_apt docker-registry
