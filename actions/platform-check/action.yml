name: keel platform-check
description: Judges a change's rulings and files against the default branch. Runs none of its code.

inputs:
  shards:
    description: How many runners will ask the goldens, from 1 to 8. It sets the `matrix` output.
    default: "1"
  token:
    description: Reads the repository, and people's published keys on the first change.
    default: ${{ github.token }}

outputs:
  verdict:
    description: GREEN, RED or UNMEASURED.
    value: ${{ steps.keel.outputs.verdict }}
  stage:
    description: The platform's stage.
    value: ${{ steps.keel.outputs.stage }}
  eval-can-run:
    description: "`true` when the check passes, or only rulings are missing."
    value: ${{ steps.keel.outputs.eval_can_run }}
  recovery-only:
    description: "`true` when the change is to nothing but seats, keys, environments or retirement."
    value: ${{ steps.keel.outputs.recovery_only }}
  matrix:
    description: The shards' numbers as a JSON list, when several are to run.
    value: ${{ steps.keel.outputs.matrix }}
  release:
    description: "`true` on a push to the default branch at the `ship` stage."
    value: ${{ steps.keel.outputs.release }}

runs:
  using: composite
  steps:
    - id: keel
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KEEL_INPUT_SHARDS: ${{ inputs.shards }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/../../keel_actions/github/bootstrap.py" platform-check
