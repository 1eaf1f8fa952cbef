# Builds, attests and publishes the binaries. The run's summary has the lines for
# action/release.sha256; the action runs a release only once a commit pins them.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}
cache-mode: none

concurrency:
  group: release-${{ github.ref }}
  cancel-in-progress: false

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: .github/check-tag "$GITHUB_REF_NAME"
      - name: Build a static binary
        env:
          RUSTFLAGS: -C target-feature=+crt-static
        run: |
          target=$(uname -m)-unknown-linux-gnu
          cargo build --release --locked --package patchlock --target "$target"
          binary=target/$target/release/patchlock
          file "$binary" | grep -E 'static(ally|-pie) linked'
          "$binary" demo
          install -D "$binary" "dist/patchlock-$(uname -m)-linux"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  # Runs no build script while it can sign or publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ github.ref_name }}
          merge-multiple: true
      - id: attest
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: ${{ github.ref_name }}/patchlock-*
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          PROVENANCE: ${{ steps.attest.outputs.bundle-path }}
        run: |
          sha256sum "$GITHUB_REF_NAME"/patchlock-* | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"
          cp "$PROVENANCE" "$GITHUB_REF_NAME/patchlock.sigstore.json"
          gh release create "$GITHUB_REF_NAME" "$GITHUB_REF_NAME"/* \
            --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
