# For agent repositories: an unruled change is found before it leaves the laptop.
- id: keel-check
  name: keel check
  entry: keel check --head HEAD
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
