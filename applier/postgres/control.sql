CREATE TABLE redoline_control.format (version integer NOT NULL);
INSERT INTO redoline_control.format VALUES (1);

CREATE TABLE redoline_control.tasks (
	task text PRIMARY KEY,
	topic text NOT NULL DEFAULT '',
	next_offset bigint NOT NULL DEFAULT 0,
	sequence bigint NOT NULL DEFAULT 0,
	position bigint NOT NULL DEFAULT 0,
	selection text NOT NULL DEFAULT '',
	published bigint NOT NULL DEFAULT 0,
	commit_time timestamptz,
	-- When the position last moved, and when it last did so with a transaction.
	applied_at timestamptz,
	written_at timestamptz,
	transactions bigint NOT NULL DEFAULT 0,
	changes bigint NOT NULL DEFAULT 0,
	stop jsonb
);

CREATE TABLE redoline_control.tables (
	task text,
	table_schema text,
	table_name text,
	definition jsonb NOT NULL,
	created boolean NOT NULL,
	state text NOT NULL,
	skipped bigint NOT NULL DEFAULT 0,
	diverged_at timestamptz,
	-- When the table was last made, emptied or repaired. Other tasks' older marks are void.
	whole_at timestamptz,
	-- Set once the table is known not to hold the task's next changes already.
	claimed boolean NOT NULL DEFAULT false,
	PRIMARY KEY (task, table_schema, table_name)
);

CREATE TABLE redoline_control.skips (
	task text,
	topic_offset bigint,
	asked_by text NOT NULL DEFAULT session_user,
	asked_at timestamptz NOT NULL DEFAULT now(),
	PRIMARY KEY (task, topic_offset)
);

CREATE TABLE redoline_control.repairs (
	task text NOT NULL,
	table_schema text NOT NULL,
	table_name text NOT NULL,
	position bigint NOT NULL,
	released_rows bigint NOT NULL,
	asked_by text NOT NULL DEFAULT session_user,
	asked_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE redoline_control.exceptions (
	task text,
	position bigint,
	topic_offset bigint,
	change_index bigint,
	commit_time timestamptz NOT NULL,
	skipped_at timestamptz NOT NULL DEFAULT now(),
	table_schema text NOT NULL,
	table_name text NOT NULL,
	operation text NOT NULL,
	-- Not jsonb, which cannot hold U+0000.
	before json,
	after json,
	problem text NOT NULL,
	PRIMARY KEY (task, position, topic_offset, change_index)
);

CREATE TABLE redoline_control.diverged_rows (
	task text,
	table_schema text,
	table_name text,
	digest bytea,
	PRIMARY KEY (task, table_schema, table_name, digest)
);

CREATE TABLE redoline_control.history (
	task text,
	slot_end timestamptz,
	changes bigint NOT NULL,
	bytes bigint NOT NULL,
	latency_seconds bigint NOT NULL,
	PRIMARY KEY (task, slot_end)
);

CREATE VIEW redoline_control.awsdms_status AS
SELECT 'redoline'::varchar(128) AS server_name, task::varchar(128) AS task_name,
	(CASE WHEN stop IS NULL THEN 'CHANGE PROCESSING' ELSE 'NOT RUNNING' END)::varchar(32) AS task_status,
	applied_at AT TIME ZONE 'UTC' AS status_time,
	NULL::bigint AS pending_changes, NULL::bigint AS disk_swap_size, NULL::bigint AS task_memory,
	position::varchar(128) AS source_current_position, commit_time AT TIME ZONE 'UTC' AS source_current_timestamp,
	NULL::varchar(128) AS source_tail_position, NULL::timestamp AS source_tail_timestamp,
	commit_time AT TIME ZONE 'UTC' AS source_timestamp_applied
FROM redoline_control.tasks;

CREATE VIEW redoline_control.awsdms_history AS
SELECT 'redoline'::varchar(128) AS server_name, task::varchar(128) AS task_name,
	'CHANGE PROCESSING'::varchar(32) AS timeslot_type, slot_end AT TIME ZONE 'UTC' AS timeslot,
	5::bigint AS timeslot_duration, latency_seconds AS timeslot_latency,
	changes AS timeslot_records, bytes / 1048576 AS timeslot_volume
FROM redoline_control.history;

CREATE VIEW redoline_control.awsdms_apply_exceptions AS
SELECT task::varchar(128) AS "TASK_NAME", table_schema::varchar(128) AS "TABLE_OWNER", table_name::varchar(128) AS "TABLE_NAME",
	skipped_at AT TIME ZONE 'UTC' AS "ERROR_TIME",
	concat(upper(operation), ' at position ', position, ' before ' || before::text, ' after ' || after::text) AS "STATEMENT",
	problem AS "ERROR"
FROM redoline_control.exceptions;

CREATE VIEW redoline_control.awsdms_suspended_tables AS
SELECT 'redoline'::varchar(128) AS server_name, task::varchar(128) AS task_name,
	table_schema::varchar(128) AS table_owner, table_name::varchar(128) AS table_name,
	'DIVERGED'::varchar(32) AS suspend_reason, diverged_at AT TIME ZONE 'UTC' AS suspend_timestamp
FROM redoline_control.tables WHERE diverged_at IS NOT NULL;
