# shellcheck shell=bash
# What `--sandbox` runs a server under.
need_conda bubblewrap bubblewrap=0.11.1
