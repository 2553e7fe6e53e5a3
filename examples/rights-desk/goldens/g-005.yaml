# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# The first day after the holdback.
id: g-005
kind: ordinary
question: Can "Salt Harbour" go on PVOD in Norway on 2027-05-16?
expected:
  table_row: r-016
  clause_id: GR-1
  answer_fields: {available: true, exclusive: true, constraints: []}
seat: Data Owner
added: 2027-01
retired: null
