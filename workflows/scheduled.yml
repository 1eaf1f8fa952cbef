# Runs one task every Monday, and keeps one pull request open for it.
name: Patchlock upkeep

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}
cache-mode: none

concurrency:
  group: ${{ github.workflow }}
  cancel-in-progress: false

jobs:
  # The model key and a read token.
  propose:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      handover: ${{ steps.patchlock.outputs.handover }}
      artifact-id: ${{ steps.patchlock.outputs.artifact-id }}
      patch-digest: ${{ steps.patchlock.outputs.patch-digest }}
    steps:
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: propose
          # A private repository on the free plan has no environments to keep it in.
          api-key: ${{ secrets.PATCHLOCK_API_KEY }} # zizmor: ignore[secrets-outside-env]
          prompt: >-
            Find one place where the documentation no longer matches the code, and correct the
            documentation. If there is none, change nothing.

  # No secret. If the checks need a toolchain, install it here and in `propose`.
  test:
    needs: propose
    if: ${{ !cancelled() && needs.propose.outputs.patch-digest != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      tested: ${{ steps.patchlock.outputs.tested }}
    steps:
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: test
          handover: ${{ needs.propose.outputs.handover }}
          artifact-id: ${{ needs.propose.outputs.artifact-id }}

  # The write token. Run nothing of the repository here.
  push:
    needs: [propose, test]
    if: ${{ !cancelled() && needs.propose.outputs.handover != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: push
          handover: ${{ needs.propose.outputs.handover }}
          artifact-id: ${{ needs.propose.outputs.artifact-id }}
          tested: ${{ needs.test.outputs.tested }}
