name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # The snapshots are made from Debian 12's headers, and the API's listings by this version of rustdoc.
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install --yes --no-install-recommends python3-pip
      - run: .ci/run

  oldest-rust:
    runs-on: ubuntu-latest
    container: rust:1.88-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: cargo check --locked --package gpu-hl --package gpu-hl-cli
