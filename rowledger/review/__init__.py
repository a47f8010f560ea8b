"""Review of open lines: the decisions, the order of the queue, the audit and the page."""
