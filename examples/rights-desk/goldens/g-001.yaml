# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-001
kind: ordinary
question: Can "Salt Harbour" go on SVOD in Norway on 2027-09-01?
expected:
  table_row: r-015
  clause_id: GR-1
  answer_fields: {available: true, exclusive: true, constraints: []}
behaviour: {tools_called: [find_window], max_tool_calls: 1}
seat: Data Owner
added: 2027-01
retired: null
