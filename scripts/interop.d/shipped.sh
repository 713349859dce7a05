# shellcheck shell=bash
# What packs our npm packages and wheel, and the programs that users install them with.
need_conda node 'nodejs=24'
need_pip wheel wheel==0.45.1
need_pip uv uv==0.13.15
