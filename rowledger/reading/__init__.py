"""Files to invoices and journal lines."""
