# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-004
kind: ordinary
question: Can "The Paper Orchard" go on TVOD in Japan on 2027-02-01?
expected:
  table_row: r-012
  clause_id: GR-1
  answer_fields: {available: false, exclusive: true, constraints: [outside_window]}
seat: Data Owner
added: 2027-01
retired: null
