paths:
  "**/*.yml":
    ignore:
      # `$/` is this repository at the running commit. actionlint 1.7.12 is older than that syntax.
      - 'specifying action "\$/[^"]*" in invalid format'
      # And than this key.
      - 'unexpected key "queue" for "concurrency" section'
