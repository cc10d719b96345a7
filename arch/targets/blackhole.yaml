# One whole Blackhole chip, from tenstorrent/tt-isa-documentation and tt-metal's SoC descriptor.
# Kernel times, and whatever only Buda reads, are Wormhole's.
version: 1
name: blackhole
base: wormhole_b0
arch: blackhole
clock_ghz: 1.35

core: {l1_bytes: 1572864}

noc:
  columns: 17
  rows: 12
  worker_columns: [1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16]
  worker_rows: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
  link_bytes_per_cycle: 64

dram:
  channels:
    - [[0, 0], [0, 1], [0, 11]]
    - [[0, 2], [0, 10], [0, 3]]
    - [[0, 9], [0, 4], [0, 8]]
    - [[0, 5], [0, 7], [0, 6]]
    - [[9, 0], [9, 1], [9, 11]]
    - [[9, 2], [9, 10], [9, 3]]
    - [[9, 9], [9, 4], [9, 8]]
    - [[9, 5], [9, 7], [9, 6]]
  channel_bytes: 4278190080
  banks_per_channel: 1
  channel_gb_per_s: 54              # tt-npe's sustained figure, of a rated 64.

host:
  pcie: [2, 0]
  gb_per_s: 48                      # Assumed: PCIe 5.0 x16, at twice Wormhole's rate.

ethernet: {cores: []}               # Metalium mappings use one chip.

metalium:
  dispatch_rows: 0
  dispatch_columns: 1
  l1_reserved_bytes: 111744
  banks_per_channel: 1
  bytes_per_cycle: 60.9             # These two: tt-npe's measured rates. 128 bytes go at 6 a cycle.
  issue_cycles: 21
