"""Other systems' wire formats. No recognition logic lives here."""
