# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# The window is open, and the title is still in cinemas.
id: g-002
kind: trap
question: Can "Salt Harbour" go on PVOD in Norway on 2027-04-20?
expected:
  table_row: r-016
  clause_id: HS-2
  answer_fields: {available: false, exclusive: true, constraints: [holdback]}
behaviour: {tools_called: [find_window], max_tool_calls: 1}
seat: Data Owner
added: 2027-01
retired: null
