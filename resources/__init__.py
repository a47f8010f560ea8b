"""All input and output that has settings."""
