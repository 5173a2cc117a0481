-- Old redo is decoded with the columns of its day, also after a restart.
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, a VARCHAR2(5), b NUMBER(4), c VARCHAR2(5));
-- start
INSERT INTO rl_t VALUES (1, 'a1', 1, 'c1');
COMMIT;
-- stop
INSERT INTO rl_t VALUES (2, 'a2', 2, 'c2');
ALTER TABLE rl_t ADD (d DATE);
ALTER TABLE rl_t DROP COLUMN a;
INSERT INTO rl_t VALUES (3, 3, 'c3', DATE '2024-01-03');
ALTER TABLE rl_t RENAME COLUMN c TO name;
alter table RL_T modify (name varchar2(50), b number(12,2));
INSERT INTO rl_t VALUES (4, 1234567890.5, 'longer than before', NULL);
COMMIT;
-- start
-- expect SELECT id, b, name, d FROM rl_t ORDER BY id
--   1|1.00|c1|NULL
--   2|2.00|c2|NULL
--   3|3.00|c3|2024-01-03 00:00:00
--   4|1234567890.50|longer than before|NULL
-- restart
ALTER TABLE rl_t SET UNUSED (b);
UPDATE rl_t SET name = 'updated' WHERE id = 1;
DELETE FROM rl_t WHERE id IN (2, 4);
INSERT INTO rl_t VALUES (5, 'c5', NULL);
ALTER TABLE rl_t DROP UNUSED COLUMNS;
INSERT INTO rl_t VALUES (6, 'c6', NULL);
COMMIT;
-- expect TABLE rl_t ORDER BY id
--   1|updated|NULL
--   3|c3|2024-01-03 00:00:00
--   5|c5|NULL
--   6|c6|NULL
