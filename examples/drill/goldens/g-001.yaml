id: g-001
kind: ordinary
question: Can "Paper Lanterns" go on SVOD in Norway on 2027-09-01?
expected:
  answer_fields: {available: false, constraints: [no_rights]}
