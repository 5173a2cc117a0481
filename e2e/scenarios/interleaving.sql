-- Transactions arrive in the order of their commits, and only then.
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(10));
-- connection slow
INSERT INTO rl_t VALUES (1, 'slow');
-- connection doomed
INSERT INTO rl_t VALUES (2, 'doomed');
-- connection quick
INSERT INTO rl_t VALUES (3, 'quick');
COMMIT;
ALTER SYSTEM SWITCH LOGFILE;
-- expect TABLE rl_t
--   3|quick
-- restart
-- connection slow
UPDATE rl_t SET v = 'slow' WHERE id = 3;
COMMIT;
-- connection doomed
ROLLBACK;
-- expect TABLE rl_t ORDER BY id
--   1|slow
--   3|slow
