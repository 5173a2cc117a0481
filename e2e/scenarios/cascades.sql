-- The log holds what a cascade did, and a deferred key lets the child come first.
CREATE TABLE rl_p (id NUMBER(9) PRIMARY KEY);
CREATE TABLE rl_c (id NUMBER(9) PRIMARY KEY, p NUMBER(9) REFERENCES rl_p ON DELETE CASCADE);
CREATE TABLE rl_n (id NUMBER(9) PRIMARY KEY, p NUMBER(9) REFERENCES rl_p ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED);
INSERT INTO rl_n VALUES (1, 1);
INSERT INTO rl_p VALUES (1);
INSERT INTO rl_p VALUES (2);
INSERT INTO rl_c VALUES (1, 1);
INSERT INTO rl_c VALUES (2, 2);
COMMIT;
-- expect TABLE rl_n
--   1|1
DELETE FROM rl_p WHERE id = 1;
COMMIT;
-- expect TABLE rl_c
--   2|2
-- expect TABLE rl_n
--   1|NULL
