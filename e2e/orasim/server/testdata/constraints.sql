CREATE TABLE parent (id NUMBER PRIMARY KEY, code VARCHAR2(5) CONSTRAINT code_uk UNIQUE, CHECK (id > 0));
CREATE TABLE child (id NUMBER GENERATED ALWAYS AS IDENTITY (START WITH 10), parent NUMBER REFERENCES parent ON DELETE CASCADE,
  code VARCHAR2(5), CONSTRAINT code_fk FOREIGN KEY (code) REFERENCES parent (code) ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED);
INSERT INTO parent SELECT LEVEL, 'c' || LEVEL FROM dual CONNECT BY LEVEL <= 3;
-- Keys are checked when the statement ends.
UPDATE parent SET id = id + 1;
-- error 1
INSERT INTO parent SELECT 6 - LEVEL, NULL FROM dual CONNECT BY LEVEL <= 2;
-- error 2290
INSERT INTO parent VALUES (0, NULL);
-- error 1400
INSERT INTO parent (code) VALUES ('x');
-- error 2291
INSERT INTO child (parent) VALUES (1);
INSERT INTO child (parent, code) VALUES (2, 'c2');
INSERT INTO child (parent, code) VALUES (4, 'c1');
-- error 2292
UPDATE parent SET id = 9 WHERE id = 2;
COMMIT;
SAVEPOINT before;
DELETE FROM parent WHERE id = 2;
SELECT parent, code FROM child;
-- = 4|
ROLLBACK TO before;
INSERT INTO child (code) VALUES ('later');
-- error 2091
COMMIT;
SELECT id FROM parent;
SELECT id FROM child;
-- = 2; 3; 4; 11; 12

-- connection other
UPDATE parent SET code = 'new' WHERE id = 4;
-- connection main
SELECT code FROM parent WHERE id = 4;
SELECT COUNT(*) FROM gv$transaction t JOIN gv$session s ON s.saddr = t.ses_addr AND s.inst_id = t.inst_id WHERE s.username = 'APP';
-- = c3; 1
-- error 54
SELECT * FROM parent FOR UPDATE NOWAIT;
-- error 54
TRUNCATE TABLE parent;
-- connection other
ROLLBACK;

-- error 2266
TRUNCATE TABLE parent;
-- error 2297
ALTER TABLE parent DISABLE CONSTRAINT code_uk;
ALTER TABLE parent DISABLE CONSTRAINT code_uk CASCADE;
UPDATE parent SET code = 'same';
-- error 2299
ALTER TABLE parent ENABLE CONSTRAINT code_uk;
SELECT constraint_name, status, r_constraint_name, delete_rule FROM dba_constraints WHERE generated = 'USER NAME' ORDER BY 1;
-- = CODE_FK|DISABLED|CODE_UK|SET NULL; CODE_UK|DISABLED||
-- error 2449
DROP TABLE parent;
DROP TABLE parent CASCADE CONSTRAINTS;
INSERT INTO child (parent) VALUES (77);
CREATE UNIQUE INDEX one_each ON child (parent);
-- error 1
INSERT INTO child (parent) VALUES (77);
