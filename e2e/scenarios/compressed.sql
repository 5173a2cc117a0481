-- A compressed row is told by its supplemental columns.
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(40), n NUMBER(9), w VARCHAR2(10)) ROW STORE COMPRESS ADVANCED;
INSERT INTO rl_t SELECT LEVEL, 'the same in every row', NULL, 'last' FROM dual CONNECT BY LEVEL <= 3000;
COMMIT;
UPDATE rl_t SET v = NULL, n = id WHERE id <= 1000;
DELETE FROM rl_t WHERE id > 2000;
SAVEPOINT a;
UPDATE rl_t SET w = 'undone';
DELETE FROM rl_t WHERE id > 1500;
INSERT INTO rl_t SELECT LEVEL + 5000, 'undone', 0, 'undone' FROM dual CONNECT BY LEVEL <= 20;
ROLLBACK TO a;
COMMIT;
-- expect SELECT v, w, count(*), sum(id), sum(n) FROM rl_t GROUP BY v, w ORDER BY v
--   the same in every row|last|1000|1500500|NULL
--   NULL|last|1000|500500|500500
