# Reviews each pull request from a branch of this repository. A fork's gets no secret on this
# event: comment `/patchlock review` on it instead.
name: Patchlock review

on:
  pull_request:
    types: [opened, ready_for_review]

permissions: {}
cache-mode: none

concurrency:
  group: patchlock-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  # The model key and a read token.
  propose:
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && !github.event.pull_request.draft && github.event.sender.type != 'Bot'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: read
    outputs:
      handover: ${{ steps.patchlock.outputs.handover }}
      artifact-id: ${{ steps.patchlock.outputs.artifact-id }}
    steps:
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: propose
          # A private repository on the free plan has no environments to keep it in.
          api-key: ${{ secrets.PATCHLOCK_API_KEY }} # zizmor: ignore[secrets-outside-env]
          mode: review

  # Can write comments, and nothing else.
  comment:
    needs: propose
    if: ${{ !cancelled() && needs.propose.outputs.handover != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      pull-requests: write
    steps:
      - uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: comment
          handover: ${{ needs.propose.outputs.handover }}
          artifact-id: ${{ needs.propose.outputs.artifact-id }}
