- id: scan-secrets
  name: Scan for secrets
  description: Refuses a commit that adds a credential. Needs patchlock on the PATH.
  entry: patchlock scan-secrets --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
