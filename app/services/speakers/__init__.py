"""Enrolling, changing, exporting and erasing speakers."""
