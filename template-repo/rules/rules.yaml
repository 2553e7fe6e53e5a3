# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/rules.schema.json
# Words and patterns to block or mask, on top of the platform's. Each rule needs a golden that trips it.
#
#   - id: unannounced-titles
#     action: block
#     words: [Project Nightjar]
rules: []
