"""Named timelines of recordings of any length, and the archive that keeps them."""
