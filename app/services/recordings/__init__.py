"""Named timelines of recordings of any length."""
