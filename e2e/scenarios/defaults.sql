-- A column added with a default is not stored in old rows, and yet they read as the default.
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, v NUMBER(9));
CREATE TABLE rl_nokey (v NUMBER(9));
INSERT INTO rl_t SELECT LEVEL, 0 FROM dual CONNECT BY LEVEL <= 3;
INSERT INTO rl_nokey SELECT LEVEL FROM dual CONNECT BY LEVEL <= 2;
ALTER TABLE rl_t ADD (must VARCHAR2(5) DEFAULT 'old' NOT NULL);
ALTER TABLE rl_t ADD (may NUMBER(3) DEFAULT 7);
ALTER TABLE rl_t ADD (last NUMBER(3));
ALTER TABLE rl_nokey ADD (must NUMBER(3) DEFAULT 5 NOT NULL);
UPDATE rl_t SET last = 1 WHERE id = 1;
UPDATE rl_t SET may = NULL WHERE id = 2;
INSERT INTO rl_t (id, may) VALUES (4, NULL);
INSERT INTO rl_t (id) VALUES (5);
DELETE FROM rl_nokey WHERE v = 1;
COMMIT;
-- expect TABLE rl_t ORDER BY id
--   1|0|old|7|1
--   2|0|old|NULL|NULL
--   3|0|old|7|NULL
--   4|NULL|old|NULL|NULL
--   5|NULL|old|7|NULL
-- expect TABLE rl_nokey
--   2|5
