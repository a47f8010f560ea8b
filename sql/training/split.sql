-- A unit, which is a day or a tenant, goes into one set whole. Tenants are shuffled by a hash of their id.
CREATE TEMP TABLE splits AS
WITH
    labelled AS (
        SELECT
            tenant_id, document_id, vendor, issue_date, currency,
            link_count - coalesce(shared, 0) AS row_count, coalesce(shared, 0) AS share_count,
            if($split = 'time', issue_date::VARCHAR, md5(tenant_id)) AS unit,
            NOT EXISTS (
                FROM internal.line_results r
                WHERE r.tenant_id = i.tenant_id AND r.document_id = i.document_id AND r.status <> 'accepted'
            ) AS is_whole
        FROM internal.invoices i
        JOIN (
            SELECT tenant_id, document_id, count(*) AS link_count FROM internal.links WHERE status = 'accepted' GROUP BY ALL
        ) USING (tenant_id, document_id)
        LEFT JOIN (
            SELECT tenant_id, document_id, count(*) AS shared FROM shares WHERE status = 'accepted' GROUP BY ALL
        ) USING (tenant_id, document_id)
    ),
    units AS (
        -- `place` is the share of the invoices that come after the unit's middle.
        SELECT
            unit, (sum(count(*)) OVER (ORDER BY unit DESC) - count(*) / 2) / sum(count(*)) OVER () AS place,
            row_number() OVER (ORDER BY unit DESC) AS position
        FROM labelled WHERE unit IS NOT NULL GROUP BY unit
    ),
    -- Where there are units enough, no set that was asked for stays empty.
    test AS (
        SELECT least(greatest(count(*) FILTER (place < $test_share), ($test_share > 0)::INTEGER),
            greatest(count(*) - 1 - ($validation_share > 0 AND count(*) > 2)::INTEGER, 0)) AS test_end
        FROM units
    ),
    ends AS (
        SELECT test_end, least(
            greatest(count(*) FILTER ($validation_share > 0 AND place < $test_share + $validation_share),
                test_end + ($validation_share > 0)::INTEGER),
            count(*) - 1
        ) AS validation_end
        FROM units, test GROUP BY test_end
    )
SELECT
    labelled.* EXCLUDE (unit),
    CASE WHEN position <= test_end THEN 'test' WHEN position <= validation_end THEN 'validation' ELSE 'train' END AS split
FROM labelled JOIN units USING (unit), ends
ORDER BY tenant_id, document_id;
