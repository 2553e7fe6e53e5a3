# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-001
kind: ordinary
question: Where is order A-1001?
expected:
  order_id: A-1001
  text:
    contains: [delivered, Leeds]
behaviour: {tools_called: [get_order, track_parcel]}
