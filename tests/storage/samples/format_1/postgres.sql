CREATE TABLE sample_rules (
    name TEXT,
    criticality TEXT,
    "check" JSON,
    filter TEXT,
    run_config_name TEXT,
    user_metadata JSON,
    created_at TIMESTAMP WITHOUT TIME ZONE,
    rule_fingerprint VARCHAR(64),
    rule_set_fingerprint VARCHAR(64),
    save_id VARCHAR(32),
    rule_position INTEGER,
    rule_count INTEGER,
    rule_options TEXT
);
INSERT INTO sample_rules VALUES(NULL,'error','{"function": "unique", "arguments": {"field": ["id", "line"]}}',NULL,'default',NULL,'2026-12-25 09:41:38.838799','75cace21c79668b7e47d2dbe3ddad62fc62d5756fda54a642df2cc718368dd19','790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce','5348bd68a4a44d1dae5fea63bbecf7d4',0,6,'{"mode": "require", "tags": ["keys"], "format_version": 1}');
INSERT INTO sample_rules VALUES(NULL,'warn','{"function": "one_of", "arguments": {"field": "country", "values": ["NO", "010", "1.10"]}}',NULL,'default',NULL,'2026-12-25 09:41:38.838799','f563ad28c30ceb163afe1c32b6b4bf349b15e77a7f1be69a449bd367d6ab0fb7','790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce','5348bd68a4a44d1dae5fea63bbecf7d4',1,6,'{"allow_empty": true, "format_version": 1}');
INSERT INTO sample_rules VALUES(NULL,'error','{"function": "between", "arguments": {"field": "day", "min": {"expression": "date(\"2026-01-01\")"}}}','.status == "paid"','default',NULL,'2026-12-25 09:41:38.838799','b2695579bee3df9db47ec34bb0e19bb4c27e3c00e8456d879ae88b25098fa958','790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce','5348bd68a4a44d1dae5fea63bbecf7d4',2,6,'{"allow_null": false, "format_version": 1}');
INSERT INTO sample_rules VALUES(NULL,'error','{"function": "satisfies", "arguments": {"condition": {"expression": "mean(.total) < 500.5"}}}',NULL,'default',NULL,'2026-12-25 09:41:38.838799','18860c9dd56d0ee883548558551503870e8a6495f77eff9a42782d87cdcb8b8e','790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce','5348bd68a4a44d1dae5fea63bbecf7d4',3,6,'{"mode": "observe", "group_by": "region", "tolerate": {"percent": 0.5, "rows": 2}, "format_version": 1}');
INSERT INTO sample_rules VALUES('known','error','{"function": "references", "arguments": {"fields": "customer", "other": "customers", "other_fields": "id"}}',NULL,'default',NULL,'2026-12-25 09:41:38.838799','253f5baf6210b0ca8fbc702879f24b0d042a9b3d9002574b133950c3da6a0836','790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce','5348bd68a4a44d1dae5fea63bbecf7d4',4,6,'{"mode": "observe", "key": "id", "message": "Ask sales.", "format_version": 1}');
INSERT INTO sample_rules VALUES(NULL,'error','{"function": "has_schema", "arguments": {"types": {"total": "number", "id": "integer"}}}',NULL,'default','{"owner": "\u00e9", "tier": 1}','2026-12-25 09:41:38.838799','372418cb6498c1b989bb414e91d3f085547fa83f6584ebae562a682f6ff6774f','790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce','5348bd68a4a44d1dae5fea63bbecf7d4',5,6,'{"mode": "observe", "format_version": 1, "user_metadata": {"owner": "é", "tier": 1}}');
