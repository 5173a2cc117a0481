-- One table's entry in the catalog, as the JSON of a catalogTable.
-- OFFSET 0 forces a probe, where the planner would read a catalog that grows with the tables.
WITH RECURSIVE this AS (
	SELECT oid, relkind, relispartition FROM pg_class WHERE oid = to_regclass($1) AND relkind NOT IN ('i', 'I')
), tree AS (
	SELECT oid FROM this UNION SELECT p.relid FROM this, pg_partition_tree(this.oid) p
), types AS (
	-- A domain stands for its base type.
	SELECT attnum, atttypid AS type, atttypmod AS modifier FROM this JOIN pg_attribute ON attrelid = this.oid WHERE attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT attnum, typbasetype, greatest(modifier, typtypmod) FROM types, LATERAL (SELECT * FROM pg_type WHERE oid = type OFFSET 0) t WHERE typtype = 'd'
), keys AS (
	-- No index finds a key by its parent, but it depends on the columns at both its ends.
	SELECT oid FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND oid = ANY (ARRAY(
		SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (ARRAY(SELECT oid FROM tree))
			AND classid::int8 = 'pg_constraint'::regclass::int8))
)
SELECT json_build_object(
	'oid', this.oid::int8,
	'kind', relkind,
	'partitionKey', (SELECT json_agg(DISTINCT attname) FROM tree JOIN pg_partitioned_table ON partrelid = tree.oid
		JOIN pg_attribute ON attrelid = partrelid AND attnum = ANY (partattrs::int2[])),
	'columns', (
		SELECT json_agg(json_build_object(
			'name', attname, 'declared', format_type(atttypid, atttypmod),
			'type', CASE WHEN typtype = 'e' THEN 'enum' WHEN (SELECT e.typtype FROM pg_type e WHERE e.oid = t.typelem) = 'e' THEN 'enum[]' ELSE typname END,
			'base', format_type(type, -1), 'modifier', modifier,
			'required', attnotnull AND NOT atthasdef AND attidentity = '',
			'folds', (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = attcollation),
			'generated', attgenerated <> '', 'identity', attidentity = 'a') ORDER BY a.attnum)
		FROM types JOIN LATERAL (SELECT * FROM pg_type WHERE oid = type OFFSET 0) t ON typtype <> 'd'
			JOIN pg_attribute a ON attrelid = this.oid AND a.attnum = types.attnum),
	'indexes', (
		SELECT json_agg(json_build_object(
			'oid', indexrelid::int8, 'name', indexrelid::regclass::text, 'own', indrelid = this.oid AND indisvalid,
			'primary', indisprimary, 'unique', indisunique OR indisexclusion, 'computed', indexprs IS NOT NULL OR indpred IS NOT NULL,
			'comment', obj_description(indexrelid, 'pg_class'), 'options', indoption::int2[],
			'bare', (SELECT relname FROM pg_class WHERE oid = indexrelid),
			'method', (SELECT amname FROM pg_class r JOIN pg_am m ON m.oid = relam WHERE r.oid = indexrelid),
			'constraint', (SELECT conname FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype <> 'f'),
			'columns', (SELECT json_agg(attname ORDER BY n) FROM unnest(indkey::int2[]) WITH ORDINALITY k (number, n)
				JOIN pg_attribute ON attrelid = indrelid AND attnum = number WHERE n <= indnkeyatts)))
		FROM tree, LATERAL (SELECT * FROM pg_index WHERE indrelid = tree.oid OFFSET 0) i),
	'foreignKeys', (
		SELECT json_agg(json_build_object(
			'name', conname, 'definition', pg_get_constraintdef(c.oid), 'index', conindid::int8,
			'child', conrelid::int8, 'childName', conrelid::regclass::text, 'parent', confrelid::int8,
			'inbound', confrelid IN (SELECT oid FROM tree), 'acts', confdeltype <> 'a' OR confupdtype <> 'a',
			'childTable', (SELECT json_build_object('schema', nspname, 'table', relname)
				FROM pg_class r JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = conrelid),
			'childRoot', (SELECT json_build_object('schema', nspname, 'table', relname)
				FROM pg_class r JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = coalesce(pg_partition_root(conrelid), conrelid)),
			'childKin', (SELECT json_agg(json_build_object('schema', nspname, 'table', relname))
				FROM (SELECT relid FROM pg_partition_ancestors(conrelid) UNION SELECT relid FROM pg_partition_tree(conrelid)) kin,
					LATERAL (SELECT nspname, relname FROM pg_class r JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = relid OFFSET 0) r
				WHERE confdeltype <> 'a' OR confupdtype <> 'a'),
			'parentName', (SELECT json_build_object('schema', nspname, 'table', relname)
				FROM pg_class r JOIN pg_namespace n ON n.oid = relnamespace WHERE r.oid = confrelid),
			'columns', (SELECT json_agg(attname ORDER BY n) FROM unnest(conkey) WITH ORDINALITY k (number, n)
				JOIN pg_attribute ON attrelid = conrelid AND attnum = number),
			'parentColumns', (SELECT json_agg(attname ORDER BY n) FROM unnest(confkey) WITH ORDINALITY k (number, n)
				JOIN pg_attribute ON attrelid = confrelid AND attnum = number)) ORDER BY c.oid)
		FROM keys, LATERAL (SELECT * FROM pg_constraint WHERE oid = keys.oid OFFSET 0) c),
	'cascades', (
		SELECT json_agg(json_build_object('name', conname, 'table', conrelid::regclass::text)) FROM pg_constraint
		WHERE contype = 'f' AND conparentid = 0 AND confrelid <> this.oid AND confrelid IN (SELECT relid FROM pg_partition_ancestors(this.oid))
			AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r')) AND relispartition),
	'triggers', (
		SELECT json_agg(json_build_object('name', tgname, 'table', tgrelid::regclass::text, 'definition', pg_get_triggerdef(g.oid)))
		FROM tree, LATERAL (SELECT * FROM pg_trigger WHERE tgrelid = tree.oid OFFSET 0) g WHERE NOT tgisinternal AND tgenabled IN ('O', 'A')),
	'unlogged', (SELECT json_agg(r.oid::regclass::text) FROM tree, LATERAL (SELECT * FROM pg_class WHERE oid = tree.oid OFFSET 0) r
		WHERE relpersistence = 'u' AND r.relkind = 'r'),
	'rules', (SELECT json_agg(rulename) FROM pg_rewrite WHERE ev_class = this.oid AND ev_type <> '1' AND ev_enabled IN ('O', 'A'))
) FROM this
