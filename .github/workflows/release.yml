# Pushing the tag vVERSION drafts a release. Only the job `sign` can sign, and it runs nothing that
# was built here.
name: Release
on:
  push: {tags: ['v*']}
permissions: {}
defaults:
  run: {shell: bash}

jobs:
  # It runs the tests on each of the systems below.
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
          - {runner: windows-2025, image: '', target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    permissions: {contents: read}
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      TARGET: ${{ matrix.target }}
      # So that it starts without Visual C++'s runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked cargo-auditable@0.7.7 cargo-bundle-licenses@5.0.0
      - name: Build the binary, with its bill of materials and licences
        run: |
          binary=$(CARGO='cargo auditable' scripts/dist)
          [ "$RUNNER_OS" != Windows ] || binary=${binary%.exe}.exe
          if [ "$("$binary" --version)" != "mcpvouch ${GITHUB_REF_NAME#v}" ]; then
            echo "the tag is not the version in Cargo.toml" >&2
            exit 1
          fi
          mkdir built
          cp "$binary" built
          "$binary" sbom "$binary" --out built/bom.cdx.json
          cargo bundle-licenses --format yaml --output built/THIRD-PARTY-LICENSES.yml
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: built

  pack:
    needs: build
    runs-on: ubuntu-24.04
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with: {pattern: '{x86_64,aarch64}-*', path: built}
      - uses: actions/setup-node@v6
        with: {node-version: 24, package-manager-cache: false}
      - run: python3 -m venv tools && tools/bin/pip install wheel==0.45.1
      - name: Pack each platform into a folder of its own
        env:
          PYTHON: ${{ github.workspace }}/tools/bin/python
        run: |
          for folder in built/*; do
            target=${folder#built/}
            scripts/package "packed/$target" "$target" "$folder"/mcpvouch* "$folder/THIRD-PARTY-LICENSES.yml"
            cp "$folder/bom.cdx.json" "packed/$target/mcpvouch-$GITHUB_REF_NAME-$target.cdx.json"
          done
          scripts/package packed/launcher
      - uses: actions/upload-artifact@v7
        with: {name: packed, path: packed}

  install:
    needs: pack
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: windows-2025, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: packed, path: packed}
      - uses: actions/setup-node@v6
        with: {node-version: 24, package-manager-cache: false}
      - uses: actions/setup-python@v6
        with: {python-version: '3.13'}
      - name: Run the demo from the npm package and from the wheel
        run: |
          npm install --offline --prefix npm ./packed/launcher/*.tgz "./packed/$TARGET"/*.tgz
          npm/node_modules/.bin/mcpvouch demo
          python -m pip install --no-index "packed/$TARGET"/*.whl
          mcpvouch demo

  sign:
    needs: [ci, install]
    runs-on: ubuntu-24.04
    permissions: {id-token: write}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: packed, path: packed}
      - uses: sigstore/cosign-installer@v4.0.0
        with: {cosign-release: v3.0.4}
      - name: Sign every file, and bind each package to its binary's bill of materials
        run: |
          mkdir dist
          cp packed/*/* dist
          (cd dist && sha256sum -- *) >SHA256SUMS && mv SHA256SUMS dist
          for file in dist/*; do
            cosign sign-blob --yes --bundle "$file.sigstore.json" "$file"
          done
          for bom in packed/*/*.cdx.json; do
            for file in "${bom%/*}"/*; do
              [ "$file" = "$bom" ] || cosign attest-blob --yes --type cyclonedx --predicate "$bom" \
                --bundle "dist/${file##*/}.bom.sigstore.json" "$file"
            done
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
            ./mcpvouch verify-artifact "${file%.bom}" --bundle "$bundle" \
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
