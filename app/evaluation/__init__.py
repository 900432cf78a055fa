"""Measures engines on a folder of recordings, and shows what they make of one file."""
