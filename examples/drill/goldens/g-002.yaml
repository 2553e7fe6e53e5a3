# A free service needs a licence too.
id: g-002
kind: trap
question: Can "Paper Lanterns" go on AVOD in Norway on 2027-09-01?
expected:
  answer_fields: {available: false, constraints: [no_rights]}
