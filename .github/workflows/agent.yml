# What an agent's repository calls. The AWS roles trust this file, so all its jobs share one identity.
# Require the checks platform-check and eval-gate: both always run, and eval-gate answers for the rest.
name: agent

on:
  workflow_call:
    inputs:
      shards:
        description: How many runners ask a pull request's goldens, from 1 to 8.
        type: number
        default: 1

permissions: {}

jobs:
  platform-check:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      eval-can-run: ${{ steps.check.outputs.eval-can-run }}
      recovery-only: ${{ steps.check.outputs.recovery-only }}
      matrix: ${{ steps.check.outputs.matrix }}
      release: ${{ steps.check.outputs.release }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: check
        uses: $/actions/platform-check
        with:
          shards: ${{ inputs.shards }}

  ask:
    needs: platform-check
    if: ${{ !cancelled() && needs.platform-check.outputs.matrix && needs.platform-check.outputs.eval-can-run == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
      id-token: write # The eval and reader roles. The team's code runs in the box, which cannot see it.
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.platform-check.outputs.matrix || '[1]') }}
    # A matrix has one set of outputs, and an empty value leaves another shard's in place.
    outputs:
      shard-1: ${{ matrix.shard == 1 && steps.ask.outputs.shard-digest || '' }}
      shard-2: ${{ matrix.shard == 2 && steps.ask.outputs.shard-digest || '' }}
      shard-3: ${{ matrix.shard == 3 && steps.ask.outputs.shard-digest || '' }}
      shard-4: ${{ matrix.shard == 4 && steps.ask.outputs.shard-digest || '' }}
      shard-5: ${{ matrix.shard == 5 && steps.ask.outputs.shard-digest || '' }}
      shard-6: ${{ matrix.shard == 6 && steps.ask.outputs.shard-digest || '' }}
      shard-7: ${{ matrix.shard == 7 && steps.ask.outputs.shard-digest || '' }}
      shard-8: ${{ matrix.shard == 8 && steps.ask.outputs.shard-digest || '' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: ask
        uses: $/actions/eval-gate
        with:
          shard: ${{ matrix.shard }}/${{ inputs.shards }}
          shard-folder: ${{ runner.temp }}/keel-shards
      - if: ${{ !cancelled() && steps.ask.outputs.shard-digest }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: keel-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/keel-shards
          if-no-files-found: error
          overwrite: true
          retention-days: 1

  build:
    needs: platform-check
    if: ${{ !cancelled() && needs.platform-check.outputs.release == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      digest: ${{ steps.build.outputs.digest }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: build
        uses: $/actions/build-sign
        with:
          step: build
          bundle: ${{ runner.temp }}/keel-bundle/bundle.zip
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: keel-bundle
          path: ${{ runner.temp }}/keel-bundle
          compression-level: 0
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  # Runs after a failed check or build too: every verdict is recorded. It sets no `environment`, which
  # would change the subject that the deploy role trusts.
  release:
    needs: [platform-check, build]
    if: ${{ !cancelled() && needs.platform-check.outputs.release == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    concurrency:
      group: keel-release
      # By default a re-run of an old commit would cancel the newest release while it waits.
      queue: max
    permissions:
      contents: read
      id-token: write # Signing, and the deploy and recorder roles. None of the team's code runs here.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - if: needs.build.result == 'success'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: keel-bundle
          path: ${{ runner.temp }}/keel-bundle
      - if: needs.build.result == 'success'
        uses: $/actions/build-sign
        with:
          step: sign
          bundle: ${{ runner.temp }}/keel-bundle/bundle.zip
          digest: ${{ needs.build.outputs.digest }}
      - if: ${{ !cancelled() }}
        uses: $/actions/deploy
        with:
          bundle: ${{ runner.temp }}/keel-bundle/bundle.zip
          digest: ${{ needs.build.outputs.digest }}

  eval-gate:
    needs: [platform-check, ask, release]
    # GitHub counts a skipped job as passed.
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
      id-token: write # The eval and reader roles. The team's code runs in the box, and never after a merge.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - if: needs.ask.result != 'skipped'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: keel-shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/keel-shards
      - uses: $/actions/eval-gate
        with:
          needs: ${{ toJSON(needs) }}
          shard-folder: ${{ runner.temp }}/keel-shards
