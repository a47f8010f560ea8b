SELECT key, packed_invoice FROM invoices_to_read WHERE position >= $start AND position < $stop;
