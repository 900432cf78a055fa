"""Collections: separate sets of speakers, which no search crosses."""
