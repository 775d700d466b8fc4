version: 2
models:
  - name: kept
    config: &enforced
      contract: {enforced: true}
    constraints:
      - {type: primary_key, columns: [id, code]}
      - {type: check, expression: "price > 0", name: is_priced}
    columns:
      - {name: id, data_type: int, constraints: [{type: not_null}, {type: unique}]}
      - {name: code, data_type: text}
      - {name: price, data_type: "decimal(8, 2)"}
      - {name: seen, data_type: timestamp}
  - name: has_more_columns
    config: *enforced
    columns:
      - {name: id, data_type: integer}
  - name: has_another_type
    config: *enforced
    columns:
      - {name: id, data_type: bigint}
  - name: has_nulls
    config: *enforced
    columns:
      - {name: id, data_type: integer, constraints: [{type: not_null}]}
  - name: has_null_keys
    config: *enforced
    columns:
      - {name: low, data_type: integer, constraints: [{type: unique}]}
  - name: has_repeats
    config: *enforced
    columns:
      - {name: id, data_type: integer, constraints: [{type: primary_key}]}
  - name: has_refunds
    config: *enforced
    columns:
      - {name: price, data_type: "decimal(8,2)", constraints: [{type: check, expression: "price >= 0"}]}
  - name: is_not_enforced
    columns:
      - {name: id, data_type: text, constraints: [{type: not_null}]}
