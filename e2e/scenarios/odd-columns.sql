-- Virtual, invisible and unused columns shift the stored positions. Quoted names keep their case.
CREATE TABLE "RL_Odd one" (id NUMBER(9) PRIMARY KEY, twice AS (id * 2), gone NUMBER, "Mixed Case" VARCHAR2(9), secret VARCHAR2(9) INVISIBLE, "select" NUMBER(3));
ALTER TABLE "RL_Odd one" SET UNUSED (gone);
-- start
INSERT INTO "RL_Odd one" (id, "Mixed Case", secret, "select") VALUES (1, 'm', 's', 3);
UPDATE "RL_Odd one" SET "select" = 4;
COMMIT;
-- expect SELECT id, "Mixed Case", secret, "select" FROM "RL_Odd one"
--   1|m|s|4
-- A LONG is stored last, and PostgreSQL has an xmin of its own.
CREATE TABLE rl_long (id NUMBER(9) PRIMARY KEY, z LONG, y VARCHAR2(9), xmin NUMBER(3));
INSERT INTO rl_long VALUES (1, 'the long', 'the y', 5);
COMMIT;
-- expect SELECT z, y, "XMIN" FROM rl_long
--   the long|the y|5
