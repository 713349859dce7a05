# shellcheck shell=bash
# The installer of PyPI's packages, and the sandbox that a real one is run in.
need_pip uv uv==0.13.15
need_conda bubblewrap bubblewrap=0.11.1
