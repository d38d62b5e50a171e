"""How draws relate: what one is called, what luck they share, and how a table is split into them."""
