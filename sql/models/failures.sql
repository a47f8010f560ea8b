SELECT failure, count(*) AS invoices, min(detail) AS example FROM model_results WHERE failure IS NOT NULL GROUP BY ALL ORDER BY 2 DESC, 1;
