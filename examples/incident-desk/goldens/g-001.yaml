# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/golden.schema.json
id: g-001
kind: ordinary
question: What is wrong with search?
expected:
  answer_fields: {service: search, diagnosis: healthy, proposed_replicas: null}
behaviour: {tools_called: get_service}
