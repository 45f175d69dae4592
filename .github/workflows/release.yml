# Builds an archive for each system. For a tag such as v1.2.3, it also drafts a release that has them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A program runs only with the glibc that it was linked against, or a later one. This has 2.28.
          - { system: linux, runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          # Installing Microsoft's C runtime takes an administrator, so it is linked in.
          - { system: windows, runner: windows-2022, flags: -C target-feature=+crt-static, ending: .exe }
          - { system: macos, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      RUSTFLAGS: ${{ matrix.flags }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install rustup
        if: matrix.container
        run: |
          curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build
        if: matrix.system != 'windows'
        run: cargo build --release --locked
      - name: Build with the icon
        if: matrix.system == 'windows'
        run: |
          echo '1 ICON "assets/desktop/flumen.ico"' > icon.rc
          llvm-rc -no-preprocess icon.rc
          cargo rustc --release --locked --bin flumen -- -C link-arg=icon.res
      - name: Pack, and run an example from the archive
        run: .ci/pack ${{ matrix.system }} target/release/flumen${{ matrix.ending }} archives
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: archives
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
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
          # This fails if the tag is not the version in Cargo.toml.
          sha256sum flumen-"${GITHUB_REF_NAME#v}"-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes flumen-* SHA256SUMS
