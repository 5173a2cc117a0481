-- A table that is created full has rows that the log does not show as changes (P4).
CREATE TABLE rl_t AS SELECT LEVEL id FROM dual CONNECT BY LEVEL <= 3;
-- gap rl_t
