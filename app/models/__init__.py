"""The networks that voiceid runs: their catalogue, downloads and store."""
