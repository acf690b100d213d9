"""From an expression matrix as read to the values that an algorithm needs."""
