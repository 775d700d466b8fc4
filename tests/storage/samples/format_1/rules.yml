- criticality: error
  mode: require
  check:
    function: unique
    arguments:
      field:
      - id
      - line
  tags:
  - keys
  format_version: 1
- criticality: warn
  check:
    function: one_of
    arguments:
      field: country
      values:
      - 'NO'
      - "010"
      - "1.10"
  allow_empty: true
  format_version: 1
- criticality: error
  check:
    function: between
    arguments:
      field: day
      min:
        expression: date("2026-01-01")
  filter: .status == "paid"
  allow_null: false
  format_version: 1
- criticality: error
  mode: observe
  check:
    function: satisfies
    arguments:
      condition:
        expression: mean(.total) < 500.5
  group_by: region
  tolerate:
    percent: 0.5
    rows: 2
  format_version: 1
- name: known
  criticality: error
  mode: observe
  check:
    function: references
    arguments:
      fields: customer
      other: customers
      other_fields: id
  key: id
  message: Ask sales.
  format_version: 1
- criticality: error
  mode: observe
  check:
    function: has_schema
    arguments:
      types:
        total: number
        id: integer
  user_metadata:
    owner: é
    tier: 1
  format_version: 1
