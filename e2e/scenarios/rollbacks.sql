-- Nothing that was rolled back arrives, also when capture dies in between (P1).
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(10));
INSERT INTO rl_t VALUES (1, 'kept');
SAVEPOINT a;
INSERT INTO rl_t VALUES (2, 'undone');
UPDATE rl_t SET v = 'undone' WHERE id = 1;
SAVEPOINT b;
DELETE FROM rl_t WHERE id = 1;
-- restart
ROLLBACK TO b;
INSERT INTO rl_t SELECT LEVEL + 100, 'undone' FROM dual CONNECT BY LEVEL <= 300;
ROLLBACK TO a;
INSERT INTO rl_t VALUES (3, 'kept');
COMMIT;
INSERT INTO rl_t VALUES (4, 'undone');
ROLLBACK;
-- A statement that fails half-way is undone, and its transaction goes on.
-- error 1
INSERT INTO rl_t SELECT 6 - LEVEL, 'undone' FROM dual CONNECT BY LEVEL <= 4;
INSERT INTO rl_t VALUES (5, 'kept');
COMMIT;
-- expect TABLE rl_t ORDER BY id
--   1|kept
--   3|kept
--   5|kept
