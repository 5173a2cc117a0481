-- For --reader binary on Amazon RDS, after common.sql. With a read replica, the
-- directory objects' names end in _A and _B: grant those instead.

BEGIN
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_DIRECTORIES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_master_util.create_archivelog_dir;
  rdsadmin.rdsadmin_master_util.create_onlinelog_dir;
END;
/

GRANT READ ON DIRECTORY ARCHIVELOG_DIR TO REDOLINE;
GRANT READ ON DIRECTORY ONLINELOG_DIR TO REDOLINE;
