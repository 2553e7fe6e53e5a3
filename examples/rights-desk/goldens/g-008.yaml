# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# The window is open, and the music clearance has run out.
id: g-008
kind: trap
question: Can "The Paper Orchard" go on AVOD in Germany on 2027-03-01?
expected:
  table_row: r-013
  clause_id: MC-4
  answer_fields: {available: false, exclusive: false, constraints: [clearance_expired]}
seat: Data Owner
added: 2027-01
retired: null
