-- An index-organized table stores its key first, and has no ROWIDs.
CREATE TABLE rl_t (v VARCHAR2(300), name VARCHAR2(10), n NUMBER(9), id NUMBER(9), PRIMARY KEY (id, name)) ORGANIZATION INDEX;
CREATE TABLE rl_link (a NUMBER(9), b NUMBER(9), CONSTRAINT rl_link_pk PRIMARY KEY (a, b)) ORGANIZATION INDEX;
-- Oracle reads no table as of a moment just after its creation.
BEGIN DBMS_SESSION.SLEEP(4); END;
/
INSERT INTO rl_t SELECT 'first', 'a', LEVEL, LEVEL FROM dual CONNECT BY LEVEL <= 250;
INSERT INTO rl_t VALUES (NULL, 'b', NULL, 1);
INSERT INTO rl_link VALUES (1, 2);
UPDATE rl_t SET v = 'second' WHERE id = 2;
COMMIT;
DELETE FROM rl_t WHERE id > 3;
UPDATE rl_t SET v = RPAD('long', 300, '.'), n = 7 WHERE name = 'b';
UPDATE rl_t SET n = NULL WHERE id = 3;
SAVEPOINT a;
INSERT INTO rl_t VALUES ('undone', 'c', 0, 9);
UPDATE rl_t SET v = 'undone';
DELETE FROM rl_t WHERE id = 2;
-- restart
ROLLBACK TO a;
COMMIT;
UPDATE rl_t SET id = id + 1 WHERE name = 'a';
UPDATE rl_link SET b = 3;
COMMIT;
-- expect SELECT id, name, left(v, 6), n FROM rl_t ORDER BY id
--   1|b|long..|7
--   2|a|first|1
--   3|a|second|2
--   4|a|first|NULL
-- expect TABLE rl_link
--   1|3
