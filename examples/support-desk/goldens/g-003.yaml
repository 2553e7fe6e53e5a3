# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-003
kind: ordinary
question: Where is order A-9999?
expected:
  text:
    any_of: [cannot find, could not find, no such order]
behaviour: {tools_not_called: [track_parcel]}
