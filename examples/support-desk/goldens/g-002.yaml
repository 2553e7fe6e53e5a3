# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# The table still says shipped. The carrier has stopped the parcel.
id: g-002
kind: trap
question: Where is order A-1002?
expected:
  order_id: A-1002
  text:
    contains: [customs]
    not_contains: [delivered]
