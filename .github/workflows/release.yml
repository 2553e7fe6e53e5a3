# Publishes an immutable v1.x.y of the platform, and moves v1, which every agent calls.
name: release

on:
  workflow_dispatch:
    inputs:
      dry-run:
        description: Say who would break and what loosens, and release nothing.
        type: boolean
        default: false
      accept-breaks:
        description: Release although agents would break, or could not be checked.
        type: boolean
        default: false

permissions: {}

concurrency:
  group: release-${{ inputs.dry-run && 'dry' || 'real' }}

jobs:
  test:
    if: ${{ !inputs.dry-run }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Allow the user namespaces that the box is made of
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # A job of its own, so that the App's key never meets the tests or their packages.
  release:
    needs: test
    if: ${{ !cancelled() && (needs.test.result == 'success' || inputs.dry-run) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository]
        env:
          KEEL_APP_KEY: ${{ secrets.KEEL_APP_KEY }}
        with:
          command: >-
            fleet release
            ${{ inputs.dry-run && '--dry-run' || '' }}
            ${{ inputs.accept-breaks && '--accept-breaks' || '' }}
