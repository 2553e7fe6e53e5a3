# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# Norway's holdback does not reach Sweden.
id: g-009
kind: trap
question: Can "Salt Harbour" go on PVOD in Sweden on 2027-04-20?
expected:
  table_row: r-014
  clause_id: GR-2
  answer_fields: {available: true, exclusive: false, constraints: []}
seat: Data Owner
added: 2027-01
retired: null
