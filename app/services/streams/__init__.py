"""Who is speaking now, in audio that is still arriving."""
