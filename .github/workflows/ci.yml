name: CI
on:
  push: {branches: [main]}
  pull_request:
  workflow_call:
permissions: {contents: read}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The oldest Rust that we support, on the Debian whose packages the tests install.
      image: rust:1.95-bookworm
      # The sandbox and conformance tests make namespaces.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v3
        with: {init-shell: none}
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  # The other systems that are shipped. The outside programs of `.ci/run` are installed only above.
  test-elsewhere:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install 1.95.0 --profile minimal
      - run: cargo test --locked --no-fail-fast

  # The action, as a pipeline uses it: one job runs the server and another signs.
  action-check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./
        with:
          command: check
          server: mcpvouch demo --serve
      - uses: actions/upload-artifact@v7
        with: {name: report, path: mcpvouch-report}

  action-gate:
    needs: action-check
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with: {name: report, path: mcpvouch-report}
      - name: Make a throwaway key
        run: |
          openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out ci.key
          openssl pkey -in ci.key -pubout -out ci.pub
      - uses: ./
        with:
          command: sign
          key: ci.key
      - uses: ./
        with:
          command: verify
          server: mcpvouch demo --serve
          key: ci.pub
          args: --max-fail 0
