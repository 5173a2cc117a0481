-- Inserts, updates and deletes of tables that exist before the task, with only keys logged.
CREATE TABLE rl_dept (id NUMBER(9) PRIMARY KEY, name VARCHAR2(30) NOT NULL);
CREATE TABLE rl_emp (id NUMBER(9) PRIMARY KEY, dept NUMBER(9) REFERENCES rl_dept, name VARCHAR2(30), pay NUMBER(9,2));
-- start
INSERT INTO rl_dept VALUES (1, 'R&D');
INSERT INTO rl_emp VALUES (1, 1, 'O''Neil', 100.5);
INSERT INTO rl_emp VALUES (2, 1, 'x'', "B" = ''y', NULL);
INSERT INTO rl_emp VALUES (3, NULL, NULL, NULL);
COMMIT;
UPDATE rl_emp SET pay = pay * 2 WHERE id = 1;
UPDATE rl_emp SET dept = NULL WHERE id = 2;
UPDATE rl_emp SET pay = 0.01 WHERE id = 3;
COMMIT;
-- expect TABLE rl_emp ORDER BY id
--   1|1|O'Neil|201.00
--   2|NULL|x', "B" = 'y|NULL
--   3|NULL|NULL|0.01
UPDATE rl_emp SET pay = NULL WHERE id = 3;
DELETE FROM rl_emp WHERE id = 2;
SELECT id FROM rl_emp FOR UPDATE;
COMMIT;
-- expect TABLE rl_emp ORDER BY id
--   1|1|O'Neil|201.00
--   3|NULL|NULL|NULL
-- expect SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND conrelid = 'rl_emp'::regclass
--   1
