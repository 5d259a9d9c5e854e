# Builds the command and the Python wheel for each system. A tag such as v1.2.3 also drafts a release.
name: Release

on:
  push:
    tags: ["v[0-9]+.*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    # In manylinux, so that the command and the module need no glibc newer than 2.28.
    container: ${{ matrix.container }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
          - target: aarch64-unknown-linux-gnu
            runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - target: x86_64-pc-windows-msvc
            runner: windows-2025
          - target: aarch64-apple-darwin
            runner: macos-15
          - target: x86_64-apple-darwin
            runner: macos-15-intel
    env:
      # So that the command runs where Microsoft's C++ runtime is not installed.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
      - uses: dtolnay/rust-toolchain@1.95.0

      # The oldest Python that the wheel is for.
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - if: matrix.container
        run: |
          echo /opt/python/cp310-cp310/bin >> "$GITHUB_PATH"
          echo 'MATURIN_PEP517_ARGS=--compatibility manylinux_2_28' >> "$GITHUB_ENV"

      - name: Test the command
        run: cargo test --locked --package gfxbin-cli

      # Through the project's own backend, since maturin alone would leave the command out.
      - name: Build the wheel
        run: python -m pip wheel --no-deps --wheel-dir dist .

      - name: Try the wheel
        run: |
          python -m pip install dist/gfxbin-*-abi3-*.whl
          python -c 'import gfxbin'
          gfxbin verify examples/libdemo.so

      - name: Pack the command
        env:
          NAME: gfxbin-${{ matrix.target }}
        run: |
          python -m zipfile --extract dist/*.whl wheel
          mkdir "$NAME"
          install wheel/*.data/scripts/gfxbin* "$NAME"
          cp README.md LICENSE-* "$NAME"
          if [[ $RUNNER_OS == Windows ]]; then
            python -m zipfile --create "dist/$NAME.zip" "$NAME"
          else
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          # The tag must be the version that was built.
          ls "gfxbin-${GITHUB_REF_NAME#v}"-*.whl
          sha256sum gfxbin-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes 'See CHANGELOG.md.' gfxbin-* SHA256SUMS
