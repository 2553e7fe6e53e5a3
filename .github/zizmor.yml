rules:
  unpinned-uses:
    config:
      policies:
        # The roles trust agent.yml at this tag, and moving it is how the platform updates every agent.
        platform/keel/*: ref-pin
        "*": hash-pin
