DELETE FROM work.decided;
