MERGE INTO work.notes
USING (SELECT unnest($names::VARCHAR[]) AS name, unnest($keys::VARCHAR[]) AS key, unnest($texts::VARCHAR[]) AS value) own
ON notes.name = own.name
WHEN MATCHED THEN UPDATE SET key = own.key, value = own.value
WHEN NOT MATCHED THEN INSERT;
