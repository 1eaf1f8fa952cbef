# Proposes a repair when CI fails on a branch of this repository.
name: Patchlock repair

on:
  # Nothing of the failed run is executed here, and a fork's run is refused.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [CI]
    types: [completed]

permissions: {}
cache-mode: none

concurrency:
  group: patchlock-repair-${{ github.event.workflow_run.head_branch }}-${{ github.event.workflow_run.conclusion }}
  cancel-in-progress: false

jobs:
  # The model key and a read token.
  propose:
    if: >-
      github.event.workflow_run.conclusion == 'failure'
      && github.event.workflow_run.head_repository.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # the failed jobs' logs
      contents: read
      pull-requests: read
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
