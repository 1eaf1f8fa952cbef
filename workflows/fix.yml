# Answers `/patchlock fix this`, `review`, `ask` and `approve` in a comment, and the label
# `patchlock` on an issue. Settings are in .patchlock.yml.
name: Patchlock

on:
  issue_comment:
    types: [created]
  issues:
    types: [labeled]

permissions: {}
cache-mode: none

concurrency:
  # Requests on one thread take turns. Other comments and labels wait for nothing.
  group: >-
    patchlock-${{ (startsWith(github.event.comment.body, '/patchlock')
    || github.event.label.name == 'patchlock') && github.event.issue.number || github.run_id }}
  cancel-in-progress: false
  # Otherwise anyone's `/patchlock` would cancel a maintainer's request that is waiting.
  queue: max

jobs:
  # The model key and a read token.
  propose:
    if: startsWith(github.event.comment.body, '/patchlock') || github.event.label.name == 'patchlock'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: read
      pull-requests: read
    outputs:
      handover: ${{ steps.patchlock.outputs.handover }}
      artifact-id: ${{ steps.patchlock.outputs.artifact-id }}
      patch-digest: ${{ steps.patchlock.outputs.patch-digest }}
      manifest-digest: ${{ steps.patchlock.outputs.manifest-digest }}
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
      actions: read # an approval takes up an earlier run's bundle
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
      actions: read # an approval takes up an earlier run's bundle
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

  # Set the repository variable PATCHLOCK_ATTEST to `true` to sign each manifest with Sigstore.
  attest:
    needs: propose
    if: >-
      ${{ !cancelled() && vars.PATCHLOCK_ATTEST == 'true'
      && needs.propose.outputs.manifest-digest != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      attestations: write
      id-token: write
    steps:
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-name: manifest.json
          subject-digest: sha256:${{ needs.propose.outputs.manifest-digest }}
