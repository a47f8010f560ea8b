-- One of $shares equal stretches of the range of a 64-bit hash.
SELECT kind, packed, key
FROM records_to_pair
WHERE tenant_id = $tenant_id
    AND place BETWEEN ((1::HUGEINT << 64) * $share // $shares)::UBIGINT
        AND ((1::HUGEINT << 64) * ($share + 1) // $shares - 1)::UBIGINT;
