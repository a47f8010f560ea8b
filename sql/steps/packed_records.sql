SELECT key, packed FROM work.records WHERE key IN (SELECT unnest(from_json($keys, '["VARCHAR"]')));
