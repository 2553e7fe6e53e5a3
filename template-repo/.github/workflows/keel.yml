# The platform does the work. The security seat owns this file.
name: keel

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

jobs:
  keel:
    uses: platform/keel/.github/workflows/agent.yml@v1
    permissions:
      contents: read
      id-token: write # The platform's roles trust its workflow, not this one.
