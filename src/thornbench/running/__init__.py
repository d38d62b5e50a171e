"""Jobs, the store of finished draws, and the workers that run the rest."""
