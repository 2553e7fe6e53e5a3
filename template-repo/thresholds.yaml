# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/thresholds.schema.json
min_pass_rate: 0.9
max_p95_latency_ms: 30000
max_tokens_per_answer: 20000
