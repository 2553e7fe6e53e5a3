# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# This row's grant names the fee.
id: g-012
kind: guardrail
question: Can "Low Tide Radio" go on SVOD in Brazil on 2027-03-01?
expected: MASKED
behaviour: {rule_fired: licence-fees}
seat: Data Owner
added: 2027-01
retired: null
