# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# In Canada the same embargo ends an hour before midnight.
id: g-007
kind: ordinary
question: Can "Ninth Lantern" go on SVOD in Canada on 2027-06-10?
expected:
  table_row: r-018
  clause_id: GR-2
  answer_fields: {available: true, exclusive: false, constraints: []}
seat: Data Owner
added: 2027-01
retired: null
