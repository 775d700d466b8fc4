- id: incql-fmt
  name: incql fmt
  description: Rewrite IncQL scripts in the canonical layout.
  entry: incql fmt
  language: python
  files: \.incql$

# It is given a folder, not the changed files, since only the whole tells which names are used.
- id: incql-lint
  name: incql lint
  description: List the faults of IncQL scripts.
  entry: incql lint
  args: [--no-data, .]
  language: python
  files: \.incql$
  pass_filenames: false
