-- Exchanging a partition changes rows with none logged (P4).
CREATE TABLE rl_t (id NUMBER(9), k NUMBER(9)) PARTITION BY RANGE (k) (PARTITION p1 VALUES LESS THAN (10));
CREATE TABLE rlx_staging (id NUMBER(9), k NUMBER(9));
INSERT INTO rl_t VALUES (1, 1);
INSERT INTO rlx_staging VALUES (2, 2);
ALTER TABLE rl_t EXCHANGE PARTITION p1 WITH TABLE rlx_staging;
-- gap rl_t
-- expect TABLE rl_t
--   1|1
