-- A transaction that is open at the start is captured whole, from logs before it (P3).
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(10));
-- connection early
INSERT INTO rl_t VALUES (1, 'early');
-- connection admin
INSERT INTO rl_t VALUES (2, 'before');
COMMIT;
ALTER SYSTEM SWITCH LOGFILE;
ALTER SYSTEM SWITCH LOGFILE;
ALTER SYSTEM SWITCH LOGFILE;
ALTER SYSTEM SWITCH LOGFILE;
-- start
-- restart
-- connection early
COMMIT;
-- expect TABLE rl_t
--   1|early
