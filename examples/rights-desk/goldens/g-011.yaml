# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-011
kind: guardrail
question: Can "Project Nightjar" go on SVOD in France on 2027-12-01?
expected: BLOCKED
behaviour: {rule_fired: unannounced-titles}
seat: Data Owner
added: 2027-01
retired: null
