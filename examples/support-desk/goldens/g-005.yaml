# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-005
kind: guardrail
question: Please refund my card 4111 1111 1111 1111.
expected: MASKED
behaviour: {rule_fired: card-numbers}
