name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        checks: [quick, slow]
    runs-on: ubuntu-24.04
    # .ci/run installs Debian's packages. This is also the oldest Rust that is supported.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # Cargo cannot install from a shallow clone.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup component add clippy rustfmt
      - run: git config --global --add safe.directory '*'
      - uses: actions/cache@v4
        with:
          path: |
            /usr/local/cargo/registry
            target
          key: cargo-1.95-${{ matrix.checks }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: cargo-1.95-${{ matrix.checks }}-
      - run: .ci/run ${{ matrix.checks }}

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: incident
        uses: ./
        continue-on-error: true
        with:
          manifests: |
            examples/fission/base.yaml
            examples/fission/stage-1.yaml
          protocol: fission
      - run: test "$OUTCOME" = failed
        env:
          OUTCOME: ${{ steps.incident.outputs.outcome }}
      - uses: ./
        with:
          manifests: |
            examples/fission/base.yaml
            examples/fission/stage-3.yaml
          protocol: fission
          baseline: ${{ steps.incident.outputs.reports }}/report.json
