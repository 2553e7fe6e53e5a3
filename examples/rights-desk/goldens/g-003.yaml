# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-003
kind: ordinary
question: Can "The Paper Orchard" go on SVOD in France on 2027-06-01?
expected:
  table_row: r-011
  clause_id: GR-2
  answer_fields: {available: true, exclusive: false, constraints: []}
seat: Data Owner
added: 2027-01
retired: null
