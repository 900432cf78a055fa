"""A regular package, since a peer of the benchmarks installs a `tests` that would hide this one."""
