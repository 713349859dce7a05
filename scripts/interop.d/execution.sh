# shellcheck shell=bash
# What `--sandbox` runs a server under.
need_conda bubblewrap bubblewrap=0.11.1

# Servers that are checked without the upstream that they need.
need_pip grafana --only-binary :all: mcp-grafana==2.1.1
need_pip neo4j --only-binary :all: mcp-neo4j-cypher==0.6.0
