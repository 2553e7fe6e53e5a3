# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/rules.schema.json
rules:
  - id: card-numbers
    action: mask
    description: Customers paste card numbers, and the desk has no use for them.
    patterns: ['\b(?:[0-9]{4}[ -]?){3}[0-9]{4}\b']
