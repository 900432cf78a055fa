"""Stands between Home Assistant and its speech-to-text server."""
