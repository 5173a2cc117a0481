-- One statement, so one snapshot. The columns are the fields of the Go type of that name.
SELECT sequence, position, accounts + transfers + entries + tickets,
	accounts, balance, orphans, lopsided, tickets, places, first_draw, last_draw
FROM redoline_control.tasks,
	(SELECT count(*) AS accounts, coalesce(sum(balance), 0)::bigint AS balance FROM app.accounts) a,
	(
		SELECT count(t.id) AS transfers, coalesce(sum(e.sides), 0)::bigint AS entries,
			count(*) FILTER (WHERE t.id IS NULL OR e.strays > 0) AS orphans,
			count(*) FILTER (WHERE e.sides IS DISTINCT FROM 2 OR e.net <> 0 OR e.credit <> t.amount) AS lopsided
		FROM app.transfers t FULL JOIN (
			SELECT transfer_id, count(*) AS sides, sum(amount) AS net, max(amount) AS credit, count(*) - count(accounts.id) AS strays
			FROM app.entries LEFT JOIN app.accounts ON accounts.id = account_id GROUP BY transfer_id
		) e ON e.transfer_id = t.id
	) b,
	(
		SELECT count(*) AS tickets, count(DISTINCT place) AS places, coalesce(min(draw), 0) AS first_draw, coalesce(max(draw), 0) AS last_draw
		FROM app.tickets
	) c
