name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install micromamba, which installs the tests' counterparts
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/mamba" \
            --override-channels --channel conda-forge micromamba=2.9.0
          sudo install "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin
      - name: Allow user namespaces, so that both sandbox tiers are tested
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # As root, because the tests make network namespaces and switch users.
      - run: sudo env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" .ci/run
