-- A table with no key has all its columns logged, and may hold a row twice.
CREATE TABLE rl_t (a NUMBER(9), b VARCHAR2(10));
INSERT INTO rl_t SELECT 1, 'twin' FROM dual CONNECT BY LEVEL <= 3;
INSERT INTO rl_t VALUES (NULL, NULL);
INSERT INTO rl_t VALUES (2, NULL);
COMMIT;
-- expect SELECT count(*) FROM rl_t
--   5
DELETE FROM rl_t WHERE a = 1 AND ROWNUM = 1;
UPDATE rl_t SET b = 'single' WHERE a = 1 AND ROWNUM = 1;
UPDATE rl_t SET b = 'was null' WHERE a IS NULL;
DELETE FROM rl_t WHERE a = 2;
INSERT INTO rl_t VALUES (NULL, NULL);
COMMIT;
DELETE FROM rl_t WHERE a IS NULL AND b IS NULL;
COMMIT;
-- expect TABLE rl_t ORDER BY a, b
--   1|single
--   1|twin
--   NULL|was null
