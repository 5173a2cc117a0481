-- For --reader binary with logs in the server's file system, after common.sql.
-- Each folder of online, standby or archived logs also needs a directory object.
-- `redoline check` prints these two statements for each that lacks one:
--   CREATE DIRECTORY name AS '/folder';
--   GRANT READ ON DIRECTORY name TO REDOLINE;

GRANT SELECT ON SYS.DBA_DIRECTORIES TO REDOLINE;
