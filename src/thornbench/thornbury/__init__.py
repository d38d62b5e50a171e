"""What only the main book needs: the synthetic hospital, its long runs and their figures."""
