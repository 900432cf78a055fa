"""The networks that voiceid runs: their catalogue, downloads and store.

A new model is an entry in `catalogue.py`. A new kind of network is also a subclass of
`network.Network`, in a file of its own like `embedder.py`.
"""
