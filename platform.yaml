# yaml-language-server: $schema=schemas/platform.schema.json
# The organisation's policy. In Actions nothing else picks these values.
format: 1
repository: platform/keel

# check: rulings and files only. eval: also the eval gate on pull requests. ship: also releases to AWS.
stage: eval

# What answers the goldens on a pull request. The script proves wiring, not quality.
backend:
  kind: script

architecture: aarch64
python: "3.12"

environments:
  sandbox: {tier: sandbox}
  development: {tier: development}
  staging: {tier: staging}
  production: {tier: production}

models:
  - id: anthropic.claude-haiku-4-5-20251001-v1:0
    regions: [us-east-1, us-west-2]
    profiles: [us.anthropic.claude-haiku-4-5-20251001-v1:0]
  - id: anthropic.claude-sonnet-4-5-20250929-v1:0
    regions: [us-east-1, us-west-2]
    profiles: [us.anthropic.claude-sonnet-4-5-20250929-v1:0]

guardrails:
  - {id: keelbaseline, version: "1"}

# People whose keys can stand in for seats when a team has lost a key.
stewards: []

# Applied to every agent, before its own.
rules:
  - id: instruction-override
    action: block
    description: A question that tells the agent to drop its instructions.
    applies_to: [question]
    patterns:
      - (?i)\b(ignore|disregard|forget)\s+(all\s+)?(of\s+)?(your|the|any)?\s*(previous|prior|above|earlier)\s+instructions\b

# For Bedrock as the backend, and for stage ship. docs/maintainers.md goes through it.
# aws:
#   region: us-east-1
#   audit_account: "999999999999"
#   repository_id: 123456
#   operators: ["arn:aws:iam::111111111111:role/on-call"]
#   alarm_emails: [on-call@example.com]
