# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/manifest.schema.json
name: incident-desk
description: Diagnoses a service, and proposes one bounded fix.
version: 0.1.0

access:
  read:
    s3: [example-ops/services/]
  write:
    s3: [example-ops/services/]

model:
  id: anthropic.claude-haiku-4-5-20251001-v1:0
  region: us-east-1
  profile: us.anthropic.claude-haiku-4-5-20251001-v1:0
max_tokens_per_session: 50000

guardrail:
  id: keelbaseline
  version: "1"

environments: [development]

# Fill these with: keel seat LOGIN --key FILE.pub --all
seats:
  product: []
  rule-owner: []
  data-owner: []
  tool-owner: []
  threshold-owner: []
  security: []
  engineering: []
