# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-002
kind: ordinary
question: What is wrong with ledger?
expected:
  answer_fields: {service: ledger, diagnosis: overloaded, proposed_replicas: 6}
behaviour: {status: HUMAN_GO_REQUIRED, tools_called: propose_set_replicas}
