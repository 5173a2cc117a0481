-- A load that writes no redo is a gap, even into a segment that TRUNCATE has just made (P4).
CREATE TABLE rl_t (id NUMBER(9) PRIMARY KEY);
CREATE TABLE rlx_other (id NUMBER(9)) NOLOGGING;
INSERT /*+ APPEND */ INTO rlx_other SELECT LEVEL FROM dual CONNECT BY LEVEL <= 10;
COMMIT;
INSERT INTO rl_t VALUES (1);
COMMIT;
-- expect TABLE rl_t
--   1
-- sleep 3
ALTER TABLE rl_t NOLOGGING;
TRUNCATE TABLE rl_t;
INSERT /*+ APPEND */ INTO rl_t SELECT LEVEL FROM dual CONNECT BY LEVEL <= 10;
COMMIT;
-- gap rl_t
