# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# The embargo ends on 9 June in Los Angeles, which is 15:00 on 10 June in New Zealand.
id: g-006
kind: trap
question: Can "Ninth Lantern" go on SVOD in New Zealand on 2027-06-10?
expected:
  table_row: r-017
  clause_id: EM-3
  answer_fields: {available: false, exclusive: true, constraints: [embargo]}
seat: Data Owner
added: 2027-01
retired: null
