# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-010
kind: ordinary
question: Can "Salt Harbour" go on SVOD in Italy on 2027-10-01?
expected:
  answer_fields: {available: false, exclusive: false, constraints: [no_rights]}
behaviour: {tools_called: [find_window], max_tool_calls: 1}
seat: Data Owner
added: 2027-01
retired: null
