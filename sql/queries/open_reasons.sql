SELECT coalesce(reason, 'other') AS reason, 0, count(*) FILTER (status = 'ambiguous'), count(*) FILTER (status = 'unexplained')
FROM internal.line_results WHERE status <> 'accepted' GROUP BY 1 ORDER BY count(*) DESC, 1;
