-- MERGE takes three times as long. A note that a crash loses between the two is worked out again.
DELETE FROM work.notes WHERE list_contains($names::VARCHAR[], name);
INSERT INTO work.notes SELECT unnest($names::VARCHAR[]), unnest($keys::VARCHAR[]), unnest($texts::VARCHAR[]);
