name: keel
description: Runs any keel verb, and writes its job summary, annotations and outputs.

inputs:
  command:
    description: The verb and its options, as typed after `keel`. Quotes group words; no shell reads it.
    required: true
  working-directory:
    description: Where to run it, from the workspace.
    default: .
  token:
    description: The token for GitHub's API.
    default: ${{ github.token }}

outputs:
  verdict:
    description: GREEN, RED or UNMEASURED.
    value: ${{ steps.keel.outputs.verdict }}
  outputs:
    description: The verdict and each plain value of the verb's `--json` object, as JSON for `fromJSON`.
    value: ${{ toJSON(steps.keel.outputs) }}

runs:
  using: composite
  steps:
    - id: keel
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KEEL_INPUT_COMMAND: ${{ inputs.command }}
        KEEL_INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/keel_actions/github/bootstrap.py" keel
