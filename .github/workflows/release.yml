# Pushing the tag vVERSION drafts a release. Only the job `sign` can sign, and it runs nothing that
# was built here.
name: Release
on:
  push: {tags: ['v*']}
permissions: {}
defaults:
  run: {shell: bash}

jobs:
  ci:
    permissions: {contents: read}
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          # Debian 12 has an older glibc than the runner, so its binaries start on more systems.
          - {runner: ubuntu-24.04, image: 'rust:1.95-bookworm', target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, image: 'rust:1.95-bookworm', target: aarch64-unknown-linux-gnu}
          - {runner: macos-15, image: '', target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    permissions: {contents: read}
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked cargo-auditable@0.7.7 cargo-bundle-licenses@5.0.0
      - uses: actions/setup-node@v6
        with: {node-version: 24, package-manager-cache: false}
      - run: CARGO='cargo auditable' scripts/dist
      - name: Try the binary, and pack it beside its bill of materials
        run: |
          binary=target/release/mcpvouch
          if [ "$("$binary" --version)" != "mcpvouch ${GITHUB_REF_NAME#v}" ]; then
            echo "the tag is not the version in Cargo.toml" >&2
            exit 1
          fi
          "$binary" demo
          cargo bundle-licenses --format yaml --output THIRD-PARTY-LICENSES.yml
          command -v pip3 >/dev/null || { apt-get update && apt-get install --yes python3-pip; }
          pip3 install --target tools wheel==0.45.1
          PYTHONPATH=tools scripts/package dist "$TARGET" "$binary" THIRD-PARTY-LICENSES.yml
          [ "$TARGET" != x86_64-unknown-linux-gnu ] || scripts/package dist
          "$binary" sbom "$binary" --out "dist/mcpvouch-$GITHUB_REF_NAME-$TARGET.cdx.json"
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.target }}
          path: dist

  sign:
    needs: [ci, build]
    runs-on: ubuntu-24.04
    permissions: {id-token: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {pattern: dist-*, merge-multiple: true, path: dist}
      - uses: sigstore/cosign-installer@v4.0.0
        with: {cosign-release: v3.0.4}
      - run: |
          (cd dist && sha256sum -- *) >SHA256SUMS && mv SHA256SUMS dist
          for file in dist/*; do
            cosign sign-blob --yes --bundle "$file.sigstore.json" "$file"
          done
      - uses: actions/upload-artifact@v7
        with: {name: signed, path: dist}

  verify:
    needs: sign
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with: {name: signed, path: dist}
      - name: Verify every file as a user would
        run: |
          tar -xzf dist/*-x86_64-unknown-linux-gnu.tar.gz --strip-components 1
          for bundle in dist/*.sigstore.json; do
            file=${bundle%.sigstore.json}
            ./mcpvouch verify-artifact "$file" \
              --certificate-identity "$GITHUB_SERVER_URL/$GITHUB_WORKFLOW_REF" \
              --certificate-oidc-issuer https://token.actions.githubusercontent.com
          done

  publish:
    needs: verify
    runs-on: ubuntu-24.04
    permissions: {contents: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: signed, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
