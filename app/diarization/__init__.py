"""Who spoke when: samples in, turns out. Knows no names, database or HTTP."""
