name: keel build-sign
description: Builds the bundle of a pushed commit, or signs it. Two jobs call it, so that the build has no identity.

inputs:
  step:
    description: "`build` or `sign`."
    required: true
  bundle:
    description: The zip to write, or to sign. The signature goes beside it.
    required: true
  digest:
    description: "For `sign`: the build's `digest` output. Any other file is refused."

outputs:
  verdict:
    description: GREEN, RED or UNMEASURED.
    value: ${{ steps.keel.outputs.verdict }}
  digest:
    description: The bundle's SHA-256.
    value: ${{ steps.keel.outputs.digest }}

runs:
  using: composite
  steps:
    - id: keel
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        KEEL_INPUT_STEP: ${{ inputs.step }}
        KEEL_INPUT_BUNDLE: ${{ inputs.bundle }}
        KEEL_INPUT_DIGEST: ${{ inputs.digest }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/../../keel_actions/github/bootstrap.py" build-sign
