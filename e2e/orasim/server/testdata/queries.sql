CREATE TABLE dept AS SELECT LEVEL id, 'd' || LEVEL name FROM dual CONNECT BY LEVEL <= 3;
CREATE TABLE emp (id NUMBER PRIMARY KEY, dept NUMBER, pay NUMBER);
INSERT INTO emp SELECT ROWNUM, NULLIF(MOD(ROWNUM, 3), 0), ROWNUM * 1e30 + 0.1 FROM dual CONNECT BY LEVEL <= 6;
SELECT d.name, COUNT(e.id), SUM(pay) FROM dept d LEFT JOIN emp e ON e.dept = d.id GROUP BY d.name ORDER BY 1 DESC;
-- = d3|0|; d2|2|7000000000000000000000000000000.2; d1|2|5000000000000000000000000000000.2
SELECT id FROM emp ORDER BY dept, id DESC FETCH FIRST 5 ROWS ONLY;
-- = 4; 1; 5; 2; 6
SELECT name FROM dept d WHERE NOT EXISTS (SELECT 1 FROM emp WHERE dept = d.id) OR id IN (SELECT MIN(id) FROM emp);
-- = d1; d3
WITH top AS (SELECT id FROM emp ORDER BY pay DESC) SELECT id FROM top WHERE ROWNUM <= 2 UNION SELECT 5 FROM dual MINUS SELECT 6 FROM dual;
-- = 5
SELECT MAX(id), AVG(id) FROM (SELECT id, NTILE(2) OVER (ORDER BY id) half FROM emp) GROUP BY half HAVING COUNT(*) = 3;
-- = 3|2; 6|5
UPDATE emp e SET pay = (SELECT LENGTH(name) FROM dept WHERE id = e.dept) WHERE id < 4;
SELECT COUNT(pay) FROM emp WHERE ROWID >= (SELECT MIN(ROWID) FROM emp);
-- = 5
SELECT COUNT(*) FROM dba_extents x JOIN dba_objects o ON o.object_name = x.segment_name, emp
WHERE o.object_name = 'EMP' AND emp.ROWID >= DBMS_ROWID.ROWID_CREATE(1, o.data_object_id, x.relative_fno, x.block_id, 2);
-- = 4
SELECT id FROM emp WHERE ROWID >= CHARTOROWID('AAAAAAAAAAAAAAAAAA') AND ROWID < 'D/////AP/AAP///AP/' AND id = '2';
-- = 2
SELECT next_change# FROM v$log WHERE status = 'CURRENT' AND next_change# > 9223372036854775807;
-- = 18446744073709551615

-- error 904
SELECT resetlogs_id FROM v$database;
-- error 904
SELECT segment_column_id FROM dba_tab_columns;
-- error 904
SELECT owner FROM user_tables;
-- error 942
SELECT * FROM dba_no_such_view;
-- error 918
SELECT id FROM emp, dept;
-- error 997
SELECT 1 FROM dba_tab_cols WHERE data_default = 'x';

DECLARE
  total NUMBER := 0;
BEGIN
  FOR i IN 5..8 LOOP
    BEGIN
      INSERT INTO emp (id) VALUES (i);
    EXCEPTION WHEN DUP_VAL_ON_INDEX THEN total := total + 1;
    END;
  END LOOP;
  IF total = 2 THEN EXECUTE IMMEDIATE 'DELETE FROM emp WHERE id <= ' || total; END IF;
END;
/
SELECT MIN(id), MAX(id) FROM emp;
-- = 3|8
