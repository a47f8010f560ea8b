"""Tax rules, the search for links, their verification and their confidence."""
