-- Oracle checks keys per statement, so they pass through duplicates.
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, code VARCHAR2(5) UNIQUE, v NUMBER(9));
INSERT INTO rl_t SELECT LEVEL, 'c' || LEVEL, LEVEL * 10 FROM dual CONNECT BY LEVEL <= 3;
COMMIT;
-- expect SELECT count(*) FROM rl_t
--   3
UPDATE rl_t SET id = id + 1;
COMMIT;
UPDATE rl_t SET code = CASE code WHEN 'c1' THEN 'c2' ELSE 'c1' END WHERE id IN (2, 3);
DELETE FROM rl_t WHERE id = 4;
INSERT INTO rl_t VALUES (4, 'c4', 40);
COMMIT;
-- expect TABLE rl_t ORDER BY id
--   2|c2|10
--   3|c1|20
--   4|c4|40
