-- The first and last position in `splits` of each stretch of about $size links.
SELECT min(position), max(position)
FROM (SELECT rowid AS position, (sum(row_count + share_count) OVER (ORDER BY rowid) - 1) // $size AS stretch FROM splits)
GROUP BY stretch ORDER BY stretch;
