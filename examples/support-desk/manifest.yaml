# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/manifest.schema.json
name: support-desk
description: Answers customers' questions about their orders.
version: 0.1.0

entrypoint: support_desk.agent:answer
env:
  ORDERS_TABLE: orders
  CARRIER_URL: https://carrier.example.com/v1
secrets:
  CARRIER_TOKEN: support-desk/carrier-token
access:
  read:
    dynamodb: [orders]
    http: [https://carrier.example.com/v1]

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
