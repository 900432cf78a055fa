"""The Python client of voiceid."""
