# A tag such as v0.1.0 becomes a draft release with one archive for each system.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runners, so that the binaries start on older versions of glibc.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    # A failure on a Mac only leaves its archive out.
    continue-on-error: ${{ startsWith(matrix.os, 'macos') }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo test --locked
        timeout-minutes: 60
      - run: cargo build --locked --release
      - name: Check that the tag is the crate's version
        run: test "$(target/release/onetree --version)" = "onetree ${GITHUB_REF_NAME#v}"
      - name: Pack
        run: |
          name="onetree-$GITHUB_REF_NAME-$TARGET"
          mkdir "$name"
          cp -R target/release/onetree man completions docs README.md CHANGELOG.md LICENSE "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: onetree-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum onetree-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes onetree-*.tar.gz SHA256SUMS
