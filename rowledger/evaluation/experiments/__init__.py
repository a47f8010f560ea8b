"""Compares methods, models and prompts on invoices whose true links are known."""
