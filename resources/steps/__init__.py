"""The work behind the assets. Each step redoes only what changed, and commits as it goes."""
