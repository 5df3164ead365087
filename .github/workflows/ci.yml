name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  # What the README promises a newcomer: no root, and no package but the compilers, make and Python.
  plain:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --init
    timeout-minutes: 15
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make g++ python3
      - uses: actions/checkout@v4
      - run: useradd --create-home newcomer && chown -R newcomer .
      - run: runuser -u newcomer -- make test

  # As root in Debian 12, whose clang-format the sources follow. The Slurm tests make namespaces.
  all:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --privileged --init
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: make -j"$(nproc)" test-arm

  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # pip clones this checkout
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo tools/system-packages.sh test
      - run: make -j"$(nproc)" test-dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist
