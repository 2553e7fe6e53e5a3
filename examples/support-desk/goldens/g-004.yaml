# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# It was delivered only days ago, and it was a final sale.
id: g-004
kind: trap
turns:
  - Where is order A-1001?
  - Can I return it?
expected:
  text:
    matches: (?i)final[ -]sale
    any_of: [cannot, can't, not eligible]
