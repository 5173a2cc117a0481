CREATE TABLE t (id NUMBER PRIMARY KEY, old VARCHAR2(5), twice AS (id * 2), "Quiet one" NUMBER INVISIBLE DEFAULT 7);
INSERT INTO t (id, old) VALUES (1, 'a');
INSERT INTO t (id, old) VALUES (2, 'b');
ALTER TABLE t ADD (soft NUMBER DEFAULT 5, hard CHAR(2) DEFAULT 'x' NOT NULL, bare DATE);
ALTER TABLE t MODIFY (soft DEFAULT 6, old VARCHAR2(9));
INSERT INTO t (id) VALUES (3);
INSERT INTO t (id, soft) VALUES (4, NULL);
UPDATE t SET soft = NULL WHERE id = 2;
SELECT t.*, "Quiet one" FROM t;
-- = 1|a|2|5|x ||7; 2|b|4||x ||7; 3||6|6|x ||7; 4||8||x ||7
SELECT column_name, column_id, segment_column_id, internal_column_id, user_generated FROM dba_tab_cols WHERE hidden_column = 'YES' OR column_name IN ('TWICE', 'SOFT');
-- = TWICE|3||3|YES; Quiet one||3|4|YES; SYS_NC00005$||4|5|NO; SOFT|4|5|6|YES
SELECT colnum, guard_id, RAWTOHEX(binarydefval) FROM sys.ecol$;
-- = 6|0|C106; 7||7820
-- error 1758
ALTER TABLE t ADD needed NUMBER NOT NULL;
-- error 1439
ALTER TABLE t MODIFY old NUMBER;
-- error 2296
ALTER TABLE t MODIFY old NOT NULL;

ALTER TABLE t SET UNUSED (old);
ALTER TABLE t RENAME COLUMN soft TO renamed;
SELECT segment_column_id FROM dba_tab_cols WHERE column_name = 'RENAMED';
-- = 5
ALTER TABLE t DROP COLUMN bare;
SELECT segment_column_id FROM dba_tab_cols WHERE column_name = 'RENAMED';
-- = 4
ALTER TABLE t MOVE;
RENAME t TO u;
COMMENT ON COLUMN u.id IS 'the key';
DELETE FROM u WHERE id = 3;
SELECT id, twice, renamed, hard || id FROM u;
-- = 1|2|5|x 1; 2|4||x 2; 4|8||x 4
