"""Who spoke when, in recordings of any length."""
