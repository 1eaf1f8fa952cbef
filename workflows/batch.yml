# Runs a batch file over parallel jobs, gathers the results, and opens the pull requests if asked.
name: Patchlock batch

on:
  workflow_dispatch:
    inputs:
      file:
        description: The batch file
        default: batch.yml
      shards:
        description: How many jobs share the work, at most 256
        default: "4"
      publish:
        description: Open the pull requests
        type: boolean
        default: false

permissions: {}
cache-mode: none

concurrency:
  group: ${{ github.workflow }}
  cancel-in-progress: false

env:
  FILE: ${{ inputs.file }}
  SHARDS: ${{ inputs.shards }}

jobs:
  # A mistake in the file ends the run here, before any money is spent.
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 90 # listing an organisation may wait an hour for a rate limit
    permissions:
      contents: read
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: install
      - id: plan
        run: |
          "$PATCHLOCK" batch "./$FILE" --dry-run --shard "$SHARDS/$SHARDS" >/dev/null
          "$PATCHLOCK" batch "./$FILE" --dry-run
          echo "shards=[$(seq --separator , -- "$SHARDS")]" >>"$GITHUB_OUTPUT"
        env:
          PATCHLOCK: ${{ steps.patchlock.outputs.binary }}
          GITHUB_TOKEN: ${{ secrets.PATCHLOCK_READ_TOKEN || github.token }} # zizmor: ignore[secrets-outside-env]

  # The model key and a read token.
  shard:
    needs: plan
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: install
      - name: Take up where an earlier attempt ended
        if: github.run_attempt > 1
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-${{ matrix.shard }}
          merge-multiple: true
          path: ${{ runner.temp }}/shard
      # It ends before the job does, so that what was done and spent is still uploaded.
      - timeout-minutes: 340
        run: exec "$PATCHLOCK" batch "./$FILE" --out "$RUNNER_TEMP/shard" --shard "$SHARD/$SHARDS"
        env:
          PATCHLOCK: ${{ steps.patchlock.outputs.binary }}
          PATCHLOCK_API_KEY: ${{ secrets.PATCHLOCK_API_KEY }} # zizmor: ignore[secrets-outside-env]
          GITHUB_TOKEN: ${{ secrets.PATCHLOCK_READ_TOKEN || github.token }} # zizmor: ignore[secrets-outside-env]
          SHARD: ${{ matrix.shard }}
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard
          include-hidden-files: true
          overwrite: true

  # No secret.
  gather:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: {}
    outputs:
      artifact-id: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: install
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - run: |
          mapfile -t shards < <(find "$RUNNER_TEMP/shards" -maxdepth 2 -name summary.json -printf '%h\n')
          exec "$PATCHLOCK" batch merge "${shards[@]}" --out "$RUNNER_TEMP/batch"
        env:
          PATCHLOCK: ${{ steps.patchlock.outputs.binary }}
      - id: upload
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: batch
          path: ${{ runner.temp }}/batch
          overwrite: true

  # The write token. No model key, and nothing of any repository runs here.
  publish:
    needs: gather
    if: ${{ !cancelled() && inputs.publish && needs.gather.outputs.artifact-id != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions: {}
    steps:
      - id: patchlock
        uses: OWNER/REPO/action@0000000000000000000000000000000000000000
        with:
          step: install
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.gather.outputs.artifact-id }}
          path: ${{ runner.temp }}/batch
      - run: exec "$PATCHLOCK" batch publish "$RUNNER_TEMP/batch" --trust-summary
        env:
          PATCHLOCK: ${{ steps.patchlock.outputs.binary }}
          GITHUB_TOKEN: ${{ secrets.PATCHLOCK_WRITE_TOKEN }} # zizmor: ignore[secrets-outside-env]
