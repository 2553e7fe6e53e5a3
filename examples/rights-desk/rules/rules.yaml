# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/rules.schema.json
rules:
  - id: unannounced-titles
    action: block
    description: Titles that have not been announced are not discussed.
    words: [Project Nightjar]

  - id: licence-fees
    action: mask
    description: What a licence cost is confidential.
    applies_to: [tool_result, answer]
    patterns: ['\b(EUR|USD|GBP) ?[0-9][0-9,.]*[0-9]']

  - id: circumvention
    action: block
    description: The desk does not help anyone around a licence.
    applies_to: [question]
    words: [get around the holdback, get around the embargo, bypass the geoblock]
