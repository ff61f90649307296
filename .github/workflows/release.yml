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
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/dist/rbacproof
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq musl-tools
      - run: rustup update stable --no-self-update && rustup target add --toolchain stable "$TARGET"
      - run: cargo +stable build --profile dist --locked --target "$TARGET"
        env:
          CC_aarch64_unknown_linux_musl: musl-gcc
      - name: The binary is static
        if: runner.os == 'Linux'
        run: file "$BINARY" | grep -E 'static(ally|-pie) linked'
      - name: The tag is the version
        run: '"$BINARY" --version | grep -F "rbacproof ${GITHUB_REF_NAME#v} "'
      - run: .ci/smoke "$BINARY"
      - run: .github/archive "$BINARY" "rbacproof-$GITHUB_REF_NAME-$TARGET.tar.gz"
      # A static binary runs with either C library.
      - run: pipx run --spec "$(cat .ci/requirements.txt)" maturin build --target "$TARGET" --out . --compatibility manylinux_2_17 musllinux_1_1
        if: runner.os == 'Linux'
        env:
          CC_aarch64_unknown_linux_musl: musl-gcc
          RUSTUP_TOOLCHAIN: stable
      - run: pipx run --spec "$(cat .ci/requirements.txt)" maturin build --target "$TARGET" --out .
        if: runner.os != 'Linux'
        env:
          RUSTUP_TOOLCHAIN: stable
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            *.tar.gz
            *.whl
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl >SHA256SUMS
      - run: .github/krew "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" <SHA256SUMS >krew.yaml
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz *.whl SHA256SUMS krew.yaml
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
