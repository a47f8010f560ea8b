SELECT * FROM (
    SELECT
        coalesce(strftime(issue_date, '%Y-%m'), '(no date)') AS month, count(*) FILTER (status = 'accepted'),
        count(*) FILTER (status = 'ambiguous'), count(*) FILTER (status = 'unexplained')
    FROM line_results GROUP BY month ORDER BY month DESC LIMIT 18
) ORDER BY month;
