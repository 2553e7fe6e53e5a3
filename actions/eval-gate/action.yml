name: keel eval-gate
description: Asks the goldens and blocks regressions. With a `url` it works alone, on any HTTP agent.

inputs:
  url:
    description: A running agent to ask. Without it, the commit's agent is built and asked in the box.
  headers:
    description: "With `url`: request headers, one `Name: value` a line."
  request:
    description: "With `url`: the JSON body with its place for the question, or `@FILE`, as for `keel eval --request`."
  answer-path:
    description: "With `url`: where the answer is in the reply, such as `choices.0.message.content`."
  timeout:
    description: "With `url`: the seconds that one answer may take."
  concurrency:
    description: How many questions are open at once.
  junit:
    description: A file to write JUnit XML to.
  shard:
    description: "`I/N`: ask only this share of the goldens, and write `shard-I.json` for a later merge."
  shard-folder:
    description: Where a shard writes its file. Without `shard`, the files in it are merged and judged.
  working-directory:
    description: The folder that holds `goldens/`, from the workspace.
    default: .
  needs:
    description: Set by `agent.yml`, to the results of its earlier jobs.

outputs:
  verdict:
    description: GREEN, RED or UNMEASURED.
    value: ${{ steps.keel.outputs.verdict }}
  shard-digest:
    description: The SHA-256 of the file that this shard wrote.
    value: ${{ steps.keel.outputs.shard_digest }}

runs:
  using: composite
  steps:
    - id: keel
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        KEEL_INPUT_URL: ${{ inputs.url }}
        KEEL_EVAL_HEADERS: ${{ inputs.headers }}
        KEEL_INPUT_REQUEST: ${{ inputs.request }}
        KEEL_INPUT_ANSWER_PATH: ${{ inputs.answer-path }}
        KEEL_INPUT_TIMEOUT: ${{ inputs.timeout }}
        KEEL_INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        KEEL_INPUT_JUNIT: ${{ inputs.junit }}
        KEEL_INPUT_SHARD: ${{ inputs.shard }}
        KEEL_INPUT_SHARD_FOLDER: ${{ inputs.shard-folder }}
        KEEL_INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        KEEL_INPUT_NEEDS: ${{ inputs.needs }}
      run: exec python3 -I "$GITHUB_ACTION_PATH/../../keel_actions/github/bootstrap.py" eval-gate
