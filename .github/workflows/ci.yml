name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # PyPI's PyTorch brings gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  build-and-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        arch: [grayskull, wormhole_b0]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/pip
          key: ${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
          restore-keys: ${{ github.job }}-${{ strategy.job-index }}-
      - run: scripts/install-system-packages ccache
      - if: matrix.arch == 'wormhole_b0'
        uses: mamba-org/setup-micromamba@v2
      - if: matrix.arch == 'wormhole_b0'
        run: make device-tools
      - run: make test ARCH=${{ matrix.arch }}

  check:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        steps: [all demo lint installs, sanitize, tidy]
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/pip
          key: ${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
          restore-keys: ${{ github.job }}-${{ strategy.job-index }}-
      - run: git config --global --add safe.directory '*'
      - run: .ci/run ${{ matrix.steps }}
        env:
          SINCE: ${{ github.event.pull_request.base.sha || github.event.before }}
