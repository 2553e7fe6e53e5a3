# These use the locked tools in .venv, so a commit is held to the same versions as CI.
repos:
  - repo: local
    hooks:
      - id: format
        name: ruff
        entry: make format
        language: system
        types: [python]
        pass_filenames: false
      - id: lint
        name: types, imports and workflows
        entry: make lint
        language: system
        types_or: [python, yaml, toml]
        pass_filenames: false
