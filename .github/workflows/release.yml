# Builds a binary for each platform when a version is tagged, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, name: linux-x86_64 }
          - { runner: ubuntu-22.04-arm, name: linux-aarch64 }
          - { runner: macos-14, name: macos-aarch64 }
          - { runner: windows-2022, name: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      BINARY: distill${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo build --release --locked
      - name: Run it on the sample
        run: |
          "target/release/$BINARY" --project fixtures/sample --no-cache | grep "Use pnpm"
      - run: tar -czf "distill-$GITHUB_REF_NAME-${{ matrix.name }}.tar.gz" LICENSE -C target/release "$BINARY"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: distill-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum distill-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft distill-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
