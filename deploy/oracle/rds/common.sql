-- What the user REDOLINE needs with either reader on Amazon RDS. Run it as the
-- master user, after:
--   CREATE USER REDOLINE IDENTIFIED BY "...";
-- Then, for each table (with --mode cdc, each that has LOBs or is index-organized):
--   GRANT SELECT, FLASHBACK ON schema.table TO REDOLINE;

GRANT CREATE SESSION TO REDOLINE;

BEGIN
  rdsadmin.rdsadmin_util.grant_sys_object('V_$DATABASE', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$DATABASE_INCARNATION', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$INSTANCE', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$CONTAINERS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$PDB_INCARNATION', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$PARAMETER', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$THREAD', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$LOG', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$STANDBY_LOG', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$LOGFILE', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('V_$ARCHIVED_LOG', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('GV_$TRANSACTION', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('GV_$SESSION', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_2PC_PENDING', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_SUPPLEMENTAL_LOGGING', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_LOG_GROUPS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_LOG_GROUP_COLUMNS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_TABLES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_EXTERNAL_TABLES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_OBJECTS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_TAB_COLS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_INDEXES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_CONSTRAINTS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_CONS_COLUMNS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_PART_TABLES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_PART_KEY_COLUMNS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_SUBPART_KEY_COLUMNS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_TAB_PARTITIONS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_TAB_SUBPARTITIONS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_SUBPARTITION_TEMPLATES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_LOBS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_LOB_PARTITIONS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_TABLESPACES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_ENCRYPTED_COLUMNS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_POLICIES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('REDACTION_POLICIES', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_EXTENTS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_IND_COLUMNS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_IND_EXPRESSIONS', 'REDOLINE', 'SELECT');
  rdsadmin.rdsadmin_util.grant_sys_object('DBA_SEQUENCES', 'REDOLINE', 'SELECT');
END;
/

-- RDS may refuse this one. Redoline works without it.
BEGIN rdsadmin.rdsadmin_util.grant_sys_object('ECOL$', 'REDOLINE', 'SELECT'); END;
/
