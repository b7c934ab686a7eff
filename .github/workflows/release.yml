name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # Linux binaries are static, so one wheel serves glibc and musl systems.
          - platform: linux-x64
            runner: ubuntu-24.04
            target: x86_64-unknown-linux-musl
          - platform: linux-arm64
            runner: ubuntu-24.04-arm
            target: aarch64-unknown-linux-musl
          - platform: darwin-x64
            runner: macos-15-intel
            target: x86_64-apple-darwin
          - platform: darwin-arm64
            runner: macos-15
            target: aarch64-apple-darwin
          - platform: win32-x64
            runner: windows-2025
            target: x86_64-pc-windows-msvc
    runs-on: ${{ matrix.runner }}
    env:
      CARGO_BUILD_TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup default 1.100 && rustup target add "$CARGO_BUILD_TARGET"
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(packaging/version)"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build the wheel
        run: >-
          pipx run maturin==1.17.3 build --release --out dist
          ${{ runner.os == 'Linux' && '--compatibility manylinux2014 musllinux_1_2' || '' }}
      - name: Try the wheel's binary, and archive it
        run: |
          python -m zipfile --extract dist/*.whl wheel
          mv wheel/*.data/scripts bin
          chmod +x bin/*
          bin/mcp-app-lint check testdata/repaired
          cp LICENSE bin
          (cd bin && tar -czf "../dist/mcp-app-lint-$PLATFORM.tar.gz" -- *)
      - uses: actions/upload-artifact@v7
        with:
          name: build-${{ matrix.platform }}
          path: dist

  package:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup default 1.100 && npm ci --ignore-scripts
      - name: Pack every binary for npm
        run: |
          binaries=()
          for archive in dist/*.tar.gz; do
            platform=$(basename "${archive#*mcp-app-lint-}" .tar.gz)
            mkdir -p "native/$platform"
            tar -xzf "$archive" -C "native/$platform"
            binaries+=("$platform=$(echo "native/$platform"/mcp-app-lint*)")
          done
          packaging/pack-npm dist "${binaries[@]}"
      - run: packaging/pack-vscode dist
      - run: cd dist && sha256sum -- * > ../SHA256SUMS && mv ../SHA256SUMS .
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: dist

  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist
      - run: >-
          gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
          ${{ contains(github.ref_name, '-') && '--prerelease' || '' }}
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
