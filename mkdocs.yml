site_name: IncQL
strict: true
theme:
  name: material
  font: false
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Tutorial: index.md
  - Install: install.md
  - How to:
      - Check data frames: frames.md
      - Explore a table: exploring.md
      - Recipes: recipes.md
      - Build a pipeline: pipelines.md
      - Gate in CI or a scheduler: ci.md
      - Gate a dirty table: known-violations.md
      - Watch for drift: drift.md
      - Find anomalies: anomalies.md
      - Keep a history: history.md
      - Check only what changed: incremental.md
      - Replay a nightly job: nightly.md
      - Use pytest: pytest.md
      - Write in an editor: editor.md
      - Store rule sets: rule-sets.md
      - Run DQX files: dqx.md
      - Run on Spark: spark.md
      - Check databases: databases.md
      - Run on PostgreSQL: postgresql.md
      - Run on Trino: trino.md
      - Define a check: custom-checks.md
      - Bring your rules: importing.md
      - Come from dbt: from-dbt.md
      - Come from Great Expectations: from-great-expectations.md
      - Come from Soda: from-soda.md
      - Migrate: migrating.md
      - Come from pandera: pandera.md
      - Come from Frictionless: from-frictionless.md
      - Check a data contract: from-odcs.md
  - Reference:
      - Language: language.md
      - Checks: checks.md
      - Functions: functions.md
      - Other rows: other-rows.md
      - Lists and JSON: lists.md
      - Patterns: patterns.md
      - SQL conditions: sql-conditions.md
      - Results: results.md
      - Codes: codes.md
      - Reading data: reading.md
      - Transforms: transforms.md
      - Classifiers: classifiers.md
      - Reports: reports.md
      - Tools: tools.md
      - Engines: engines.md
      - Python API: api.md
  - Performance: performance.md
  - Upgrading: upgrading.md
  - Architecture: architecture.md
  - Glossary: glossary.md
