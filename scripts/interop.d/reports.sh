# shellcheck shell=bash
# Readers of our output formats, a browser and a terminal.
need_apt chromium procps tmux
need_npm readers @microsoft/jest-sarif@1.0.0-beta.0 har-validator@5.1.5 playwright-core@1.65.2
need_pip pyreaders cmarkgfm==2025.10.22 jsonschema==4.25.1 junitparser==5.0.3 \
  ocsf-json-schema==1.2.0 opentelemetry-proto==1.45.2 rfc3986-validator==0.1.1
