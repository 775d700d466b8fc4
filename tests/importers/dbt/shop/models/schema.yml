version: 2
models:
  - name: orders
    config: {alias: all_orders}
    data_tests:
      - dbt_utils.expression_is_true:
          arguments:
            expression: "id < {{ var('most') }}"
            config: {severity: warn}
      - test_name: unique
        name: one_row_for_each_place
        description: A place is taken once.
        column_name: pos
    columns:
      - name: id
        config: {tags: [key]}
        data_tests:
          - unique: {config: {tags: nightly}}
          - even: {config: {where: "pos > 1"}}
          - relationships: {arguments: {to: ref('items'), field: id}}
          - relationships: {arguments: {to: "ref('items', v=1)", field: id}}
          - dbt_utils.accepted_range: {arguments: {max_value: "{{ ceiling() }}"}}
      - name: grp
        tests:
          - accepted_values: {values: "{{ var('groups') }}"}
          - unique: {config: {enabled: false}}
          - dbt_utils.not_constant:
              config: {enabled: "{{ var('is_lax', false) is not true | as_bool }}"}
      - name: order
        quote: true
        data_tests: [not_null]
  - name: early
    config: {materialized: ephemeral}
    columns:
      - name: id
        data_tests: [even, unique]
  - name: items
    latest_version: 2
    columns:
      - name: id
        data_tests: [unique]
      - name: code
        data_tests: [unique]
    versions:
      - v: 1
      - v: 2
        columns:
          - {include: all, exclude: [code]}

sources:
  - name: raw
    schema: main
    config:
      loaded_at_field: seen
      freshness:
        warn_after: {count: 1, period: day}
        error_after: {count: 60000, period: day}
    tables:
      - name: clean
      - name: edge
      - name: blank
      - name: empty
      - name: dirty
        config:
          freshness: {filter: "grp = 'y'", error_after: {count: 60000, period: day}}
      - name: near
        config:
          loaded_at_query: select max(day)::timestamp from {{ this }}
      - name: holed
        config:
          freshness: {error_after: {count: 90, period: minute}}
      - name: customers
        identifier: parents
        config: {freshness: null}
        columns:
          - name: code
            data_tests: [unique]
