"""Identifying, verifying and comparing voices."""
