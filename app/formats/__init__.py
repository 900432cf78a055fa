"""The files that voiceid reads and writes, other than audio."""
