-- For --reader binary with logs in ASM, after common.sql in the database.
-- Run this one in the ASM instance, AS SYSASM, after:
--   CREATE USER REDOLINE_ASM IDENTIFIED BY "...";

GRANT SYSASM TO REDOLINE_ASM;
