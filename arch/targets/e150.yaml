# Tenstorrent's specification: one whole Grayskull, 120 cores at 1.2 GHz.
version: 1
name: e150
base: grayskull
