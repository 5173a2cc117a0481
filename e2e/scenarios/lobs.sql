-- LOBs of every kind, size and storage arrive whole. An empty one is not NULL.
CREATE TABLE rl_secure (id NUMBER(9) PRIMARY KEY, v VARCHAR2(10), c CLOB, n NCLOB, b BLOB);
CREATE TABLE rl_basic (id VARCHAR2(9) PRIMARY KEY, v VARCHAR2(10), c CLOB NOT NULL) LOB (c) STORE AS BASICFILE;
CREATE TABLE rl_apart (day DATE, n NUMBER, c CLOB, PRIMARY KEY (day, n)) LOB (c) STORE AS BASICFILE (DISABLE STORAGE IN ROW);
-- Oracle reads no table as of a moment just after its creation.
BEGIN DBMS_SESSION.SLEEP(4); END;
/
INSERT INTO rl_secure VALUES (1, 'short', 'żółć ''😀''', UNISTR('\00FC\D83D\DE00'), HEXTORAW('00ff'));
INSERT INTO rl_secure VALUES (2, 'empty', EMPTY_CLOB(), EMPTY_CLOB(), EMPTY_BLOB());
INSERT INTO rl_secure VALUES (3, 'null', NULL, NULL, NULL);
INSERT INTO rl_secure VALUES (4, 'long', RPAD(TO_CLOB('a'), 1500000, 'ż'), RPAD(TO_NCLOB('b'), 9000, 'c'), TO_BLOB(HEXTORAW(RPAD('01', 3000, 'f'))));
INSERT INTO rl_basic VALUES ('a', 'short', 'text');
INSERT INTO rl_basic VALUES ('b', 'long', RPAD(TO_CLOB('a'), 4065, 'x') || '😀' || RPAD(TO_CLOB('z'), 100000, 'y'));
INSERT INTO rl_apart VALUES (DATE '2024-02-29', -0.001, 'apart');
COMMIT;
-- expect SELECT id, length(c), left(c, 8), length(n), length(b), substr(b, 1, 2) FROM rl_secure ORDER BY id
--   1|8|żółć '😀'|2|2|\x00ff
--   2|0||0|0|\x
--   3|NULL|NULL|NULL|NULL|NULL
--   4|1500000|ażżżżżżż|9000|1500|\x01ff
-- expect SELECT id, length(c), substr(c, 4065, 4) FROM rl_basic ORDER BY id
--   a|4|
--   b|104066|x😀zy
-- Whole values, with and without other columns.
UPDATE rl_secure SET c = RPAD(TO_CLOB('d'), 20000, 'e') WHERE id IN (1, 3);
UPDATE rl_secure SET v = 'both', c = RPAD(TO_CLOB('f'), 5000, 'g'), b = NULL WHERE id = 2;
UPDATE rl_secure SET c = EMPTY_CLOB(), n = 'small' WHERE id = 4;
UPDATE rl_basic SET v = 'untouched' WHERE id = 'b';
UPDATE rl_basic SET c = RPAD(TO_CLOB('h'), 9000, 'i') WHERE id = 'a';
UPDATE rl_apart SET c = RPAD(TO_CLOB('j'), 30000, 'k');
COMMIT;
-- expect SELECT id, v, length(c), left(c, 2), length(n), length(b) FROM rl_secure ORDER BY id
--   1|short|20000|de|2|2
--   2|both|5000|fg|0|NULL
--   3|null|20000|de|NULL|NULL
--   4|long|0||5|1500
-- expect SELECT n, length(c), left(c, 2) FROM rl_apart
--   -0.001|30000|jk
-- Parts of values, while capture is down and by then overwritten.
-- stop
DECLARE l CLOB; amount INTEGER := 2; BEGIN
  SELECT c INTO l FROM rl_basic WHERE id = 'b' FOR UPDATE;
  DBMS_LOB.WRITE(l, 3, 2, 'MID');
  DBMS_LOB.WRITEAPPEND(l, 3, 'END');
  SELECT c INTO l FROM rl_secure WHERE id = 1 FOR UPDATE;
  DBMS_LOB.TRIM(l, 10000);
  DBMS_LOB.ERASE(l, amount, 2);
  SELECT c INTO l FROM rl_secure WHERE id = 3 FOR UPDATE;
  DBMS_LOB.WRITEAPPEND(l, 4, 'gone');
END;
/
UPDATE rl_secure SET id = id + 10 WHERE id = 1;
COMMIT;
DELETE FROM rl_secure WHERE id = 3;
COMMIT;
-- start
-- expect SELECT id, v, length(c), left(c, 5), right(c, 4) FROM rl_basic ORDER BY id
--   a|short|9000|hiiii|iiii
--   b|untouched|104069|aMIDx|yEND
-- expect SELECT id, length(c), left(c, 4) FROM rl_secure ORDER BY id
--   2|5000|fggg
--   4|0|
--   11|10000|d  e
-- A row that comes and goes in one transaction.
INSERT INTO rl_apart VALUES (DATE '2024-03-01', 1, RPAD(TO_CLOB('l'), 9000, 'm'));
DELETE FROM rl_apart;
COMMIT;
-- expect SELECT count(*) FROM rl_apart
--   0
