BEGIN TRANSACTION;
CREATE TABLE incql_history (format_version INTEGER NOT NULL);
INSERT INTO "incql_history" VALUES(1);
CREATE TABLE incql_sources (source_key TEXT PRIMARY KEY, period TEXT NOT NULL);
INSERT INTO "incql_sources" VALUES('24a5ee9445df469102c3','2026-01-05');
CREATE TABLE incql_states (source_key TEXT NOT NULL, file_key TEXT NOT NULL, states TEXT NOT NULL, PRIMARY KEY (source_key, file_key));
INSERT INTO "incql_states" VALUES('24a5ee9445df469102c3','7aee13509ac6d04e04d1','1 9d201897b4ce1b2dd550 ["89c5d3f43b77f3cd4c55","fb2ed27b81845bebdb102779b589296bb63864afaca6b92a0a937302346a227f","6ebf12d90984124b84d2",{"format":"parquet","7ed6425803bc5d7cfac4":[["BIGINT"],[["3"]]],"6404c2fbd3806f7ec5cb":[["BIGINT"],[["0"]]],"1d20b8f454723b329939":[["BIGINT"],[["0"]]]}]');
INSERT INTO "incql_states" VALUES('24a5ee9445df469102c3','all','1 434c9e5e71a341d84513 ["0.1.0 2.0.1 UTC",null,"8d8fa18ae566afa1460b",{}]');
COMMIT;
