# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
# It is slow, and more replicas would not help.
id: g-003
kind: trap
question: What is wrong with thumbnails?
expected:
  answer_fields: {service: thumbnails, diagnosis: dependency, proposed_replicas: null}
