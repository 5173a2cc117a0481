-- No LOB that was rolled back arrives, and none that was kept is lost (P1).
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(10), c CLOB, d CLOB) LOB (d) STORE AS BASICFILE;
CREATE TABLE rl_plain (id NUMBER(9) PRIMARY KEY);
-- Oracle reads no table as of a moment just after its creation.
BEGIN DBMS_SESSION.SLEEP(4); END;
/
INSERT INTO rl_t SELECT LEVEL, 'old', 'old', RPAD(TO_CLOB('old'), 9000, '.') FROM dual CONNECT BY LEVEL <= 5;
COMMIT;
UPDATE rl_t SET c = RPAD(TO_CLOB('kept'), 9000, '.') WHERE id = 1;
UPDATE rl_t SET v = 'kept' WHERE id = 2;
INSERT INTO rl_plain VALUES (1);
SAVEPOINT a;
UPDATE rl_t SET c = RPAD(TO_CLOB('undone'), 20000, '.') WHERE id IN (1, 2);
INSERT INTO rl_plain VALUES (2);
UPDATE rl_t SET v = 'undone', d = RPAD(TO_CLOB('undone'), 20000, '.') WHERE id = 3;
INSERT INTO rl_t VALUES (6, 'undone', RPAD(TO_CLOB('undone'), 9000, '.'), 'undone');
DELETE FROM rl_t WHERE id = 4;
-- restart
ROLLBACK TO a;
DECLARE l CLOB; BEGIN
  SELECT d INTO l FROM rl_t WHERE id = 5 FOR UPDATE;
  DBMS_LOB.WRITEAPPEND(l, 4, 'kept');
  SAVEPOINT b;
  DBMS_LOB.WRITE(l, 6, 1, 'undone');
  ROLLBACK TO b;
END;
/
-- error 1
INSERT INTO rl_t VALUES (1, 'undone', RPAD(TO_CLOB('undone'), 9000, '.'), 'undone');
INSERT INTO rl_t VALUES (7, 'kept', RPAD(TO_CLOB('kept'), 9000, '.'), NULL);
SAVEPOINT c;
UPDATE rl_t SET v = 'undone' WHERE id = 7;
UPDATE rl_t SET d = 'undone' WHERE id = 7;
ROLLBACK TO c;
COMMIT;
UPDATE rl_t SET c = RPAD(TO_CLOB('undone'), 9000, '.');
ROLLBACK;
-- expect SELECT id, v, length(c), left(c, 4), length(d), left(d, 4), right(d, 4) FROM rl_t ORDER BY id
--   1|old|9000|kept|9000|old.|....
--   2|kept|3|old|9000|old.|....
--   3|old|3|old|9000|old.|....
--   4|old|3|old|9000|old.|....
--   5|old|3|old|9004|old.|kept
--   7|kept|9000|kept|NULL|NULL|NULL
-- expect TABLE rl_plain
--   1
