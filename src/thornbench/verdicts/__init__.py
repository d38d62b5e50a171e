"""From the long table of scores to verdicts. Nothing here knows how a score was made."""
