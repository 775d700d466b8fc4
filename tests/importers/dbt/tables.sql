-- Every test of cases.yml runs on each of the first five. No verdict depends on today's date.
CREATE TABLE empty (
    pos INTEGER, id INTEGER, code VARCHAR, amt DOUBLE, price DECIMAL(8, 2), grp VARCHAR,
    low INTEGER, high INTEGER, day DATE, seen TIMESTAMP, flag BOOLEAN, "order" VARCHAR
);
CREATE TABLE clean AS FROM empty;
CREATE TABLE edge AS FROM empty;
CREATE TABLE dirty AS FROM empty;
CREATE TABLE blank AS FROM empty;
INSERT INTO clean VALUES
    (1, 1, 'ab', 1, 4.00, 'x', 0, 2, '2020-01-01', '2020-01-01 10:00', true, 'a'),
    (2, 2, 'ab', 2.5, 3.00, 'x', 2, 4, '2020-01-02', '2020-01-01 11:00', true, 'b'),
    (3, 3, 'cd', 5, 2.00, 'y', 4, 6, '2020-01-03', '2020-01-01 12:00', false, 'c'),
    (4, 4, 'cd', 9.5, 1.00, 'y', 6, 8, '2020-01-04', '2020-01-01 13:00', false, 'd');
INSERT INTO edge VALUES
    (1, 0, 'ab', 0, 0.00, 'x', 0, 0, '2020-01-01', '2020-01-01 10:00', true, ''),
    (2, 2, 'AB', 10, 10.00, 'x', 1, 3, '2020-01-03', '2020-01-01 10:00', true, ' '),
    (3, 2, 'xaby', 0.1, 0.10, 'x', 3, 5, '2020-01-03', '2999-01-01 00:00', true, chr(9)),
    (4, 4, 'it''s', 10, 9.99, 'y', 6, 7, '2020-01-05', '1800-01-01 00:00', true, chr(160)),
    (5, 10, 'a1' || chr(10), 0.2, 0.20, 'z', 7, 9, '2020-02-01', '2020-01-01 14:00', true, 'é');
INSERT INTO dirty VALUES
    (1, 1, 'ab', 5, 5.00, 'x', 0, 3, '2020-01-01', '2020-01-01 10:00', true, 'a'),
    (2, 1, 'xaby', 'NaN', -0.01, 'x', 2, 4, '2020-01-01', NULL, NULL, 'a'),
    (3, 1, 'AB', -1, NULL, 'y', NULL, 5, NULL, '1800-01-01 00:00', false, NULL),
    (4, 2, NULL, NULL, 10.01, 'y', 9, 8, '2020-01-02', NULL, true, ''),
    (5, NULL, 'zz', 7, 7.00, NULL, 10, NULL, '2020-01-09', '1800-01-01 00:00', false, 'zz'),
    (6, NULL, 'zz', 11, 7.00, NULL, 12, 13, NULL, NULL, NULL, 'zz'),
    (7, 9, NULL, 'Infinity', 1.00, 'z', 13, 14, '2020-01-03', NULL, true, NULL),
    (8, NULL, NULL, 'NaN', NULL, 'x', 14, 14, '2020-01-04', '2020-01-01 12:00', true, 'b');
INSERT INTO blank (pos) VALUES (1), (2);

CREATE TABLE parents AS FROM clean;
CREATE TABLE near AS SELECT * REPLACE (amt + 0.001 AS amt) FROM clean;
CREATE TABLE holed AS FROM dirty;
