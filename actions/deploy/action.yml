name: keel deploy
description: Judges the history, verifies the bundle, asks the candidate, records the verdict, and promotes on GREEN.

inputs:
  bundle:
    description: The signed zip. If it is missing, that is what gets recorded.
    required: true
  digest:
    description: The build's `digest` output.
  token:
    description: Reads the repository, and people's published keys on the first release.
    default: ${{ github.token }}

outputs:
  verdict:
    description: GREEN, RED or UNMEASURED.
    value: ${{ steps.keel.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: keel
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KEEL_INPUT_BUNDLE: ${{ inputs.bundle }}
        KEEL_INPUT_DIGEST: ${{ inputs.digest }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/../../keel_actions/github/bootstrap.py" deploy
