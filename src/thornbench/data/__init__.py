"""Where a draw's rows come from: a table, arrays or a simulator."""
