-- Tables are created, truncated, moved, renamed and dropped in order with their rows.
CREATE TABLE rl_a (id NUMBER(9) PRIMARY KEY);
INSERT INTO rl_a VALUES (1);
TRUNCATE TABLE rl_a;
INSERT INTO rl_a VALUES (2);
ALTER TABLE rl_a RENAME TO rl_b;
-- restart
INSERT INTO rl_b VALUES (3);
COMMENT ON TABLE rl_b IS 'harmless';
CREATE TABLE rl_a (id NUMBER(9) CONSTRAINT rl_a_pk PRIMARY KEY, b NUMBER(9) CONSTRAINT rl_a_fk REFERENCES rl_b);
CREATE INDEX rl_a_b ON rl_a (b);
INSERT INTO rl_a VALUES (1, 3);
ALTER TABLE rl_a DISABLE CONSTRAINT rl_a_fk;
INSERT INTO rl_a VALUES (2, 99);
UPDATE rl_a SET b = 2 WHERE id = 2;
ALTER TABLE rl_a ENABLE CONSTRAINT rl_a_fk;
-- expect SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND conrelid = 'rl_a'::regclass
--   1
DROP TABLE rl_a;
ALTER TABLE rl_b MOVE;
-- expect TABLE rl_b ORDER BY id
--   2
--   3
-- expect TABLE rl_a ORDER BY id
--   1|3
--   2|2
-- expect SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND conrelid = 'rl_a'::regclass
--   0
