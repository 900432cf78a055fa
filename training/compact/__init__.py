"""The recipe for `compact`, the speaker-embedding network that ships in the package."""
