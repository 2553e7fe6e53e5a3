# Serves the agents of fleet/ as the GitHub App. The relay starts it, and the schedule is the fallback.
# The keel-platform role trusts this file on the default branch, and an `environment` would change its subject.
name: fleet

on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do.
        type: choice
        options: [sweep, onboard, upgrade]
        default: sweep
      dry-run:
        description: Say what would change, and change nothing.
        type: boolean
        default: false
  push:
    branches: [main]
    paths: [fleet/**]
  schedule:
    - cron: 4/15 * * * *
    - cron: 11 * * * *
    - cron: 26 6 * * *

permissions: {}

jobs:
  sweep:
    if: inputs.task == 'sweep' || github.event.schedule == '4/15 * * * *'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Each run serves the whole fleet, so one that waits can stand for all that it displaces.
    concurrency:
      group: fleet-sweep-${{ inputs.dry-run && 'dry' || 'real' }}
    permissions: &permissions
      contents: read
      id-token: write # The operator and keel-platform roles. None of a team's code runs here.
    steps:
      - &inventory
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Agents are held to the released code and platform.yaml, not to what awaits the stewards.
      - &released
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: refs/tags/v1
          path: .released
          persist-credentials: false
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ~/.cache/keel/fleet
          key: sweep-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sweep-
      - uses: ./.released # zizmor: ignore[self-repository]
        env: &app-key
          KEEL_APP_KEY: ${{ secrets.KEEL_APP_KEY }}
        with:
          command: fleet sweep ${{ inputs.dry-run && '--dry-run' || '' }}
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: ~/.cache/keel/fleet
          key: sweep-${{ github.run_id }}-${{ github.run_attempt }}

  onboard:
    if: inputs.task == 'onboard' || github.event_name == 'push' || github.event.schedule == '11 * * * *'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    concurrency:
      group: fleet-onboard-${{ inputs.dry-run && 'dry' || 'real' }}
    permissions: *permissions
    steps:
      - *inventory
      - *released
      - uses: ./.released # zizmor: ignore[self-repository]
        env: *app-key
        with:
          command: fleet onboard ${{ inputs.dry-run && '--dry-run' || '' }}

  upgrade:
    if: inputs.task == 'upgrade' || github.event_name == 'push' || github.event.schedule == '26 6 * * *'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    concurrency:
      group: fleet-upgrade-${{ inputs.dry-run && 'dry' || 'real' }}
    permissions: *permissions
    steps:
      - *inventory
      - *released
      - uses: ./.released # zizmor: ignore[self-repository]
        env: *app-key
        with:
          command: fleet upgrade ${{ inputs.dry-run && '--dry-run' || '' }}
