- check: {function: is_not_null, for_each_column: [id]}
- criticality: warn
  filter: id > 1
  check: {function: is_in_list, arguments: {column: country, allowed: ["'NO'"]}}
- check: {function: is_not_null_and_not_empty, arguments: {column: name}}
