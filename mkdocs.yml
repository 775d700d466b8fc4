site_name: IncQL
strict: true
theme:
  name: material
  font: false
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
hooks:
  - scripts/site_hooks.py
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start:
      - Tutorial: index.md
      - Install: install.md
      - Explore a table: exploring.md
      - Recipes: recipes.md
      - Keep settings in incql.toml: configuration.md
      - Start, format and lint a suite: tools.md
      - Write in an editor: editor.md
  - Gate files:
      - Read a file: reading.md
      - Gate in CI or a scheduler: ci.md
      - Reports: reports.md
      - Get all the failing rows: violations.md
      - Gate a dirty table: known-violations.md
      - Set bad rows aside: pipelines.md
      - Check only what changed: incremental.md
  - Check a warehouse:
      - Databases: databases.md
      - Choose an engine: engines.md
      - PostgreSQL: postgresql.md
      - Spark: spark.md
      - Trino: trino.md
  - Guard data frames:
      - Data frames: frames.md
      - Come from pandera: pandera.md
      - Checks of your own: custom-checks.md
      - pytest: pytest.md
      - Classifiers: classifiers.md
      - Leakage in training data: leakage.md
  - Watch over time:
      - Anomalies: anomalies.md
      - History: history.md
      - Drift: drift.md
      - A nightly job: nightly.md
  - Bring your rules:
      - Run or import a rule file: importing.md
      - dbt: from-dbt.md
      - Data contracts: from-odcs.md
      - Great Expectations: from-great-expectations.md
      - Soda: from-soda.md
      - Frictionless: from-frictionless.md
      - DQX: dqx.md
      - What each rule becomes: migrating.md
      - Store rule sets: rule-sets.md
  - Reference:
      - Language: language.md
      - Checks: checks.md
      - Functions: functions.md
      - Other rows: other-rows.md
      - Lists and JSON: lists.md
      - Patterns: patterns.md
      - SQL: sql-conditions.md
      - Transforms: transforms.md
      - Results: results.md
      - Codes: codes.md
      - Python API: api.md
      - Limits: limits.md
      - Glossary: glossary.md
      - Performance: performance.md
      - Upgrading: upgrading.md
      - Architecture: architecture.md
      - The exact rules:
          - Of the language: rfcs/language.md
          - Of results: rfcs/results.md
          - Of the planner: rfcs/planner.md
