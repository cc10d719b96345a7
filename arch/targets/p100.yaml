# Tenstorrent's specification: 120 cores and 28 GB. Which DRAM channel is lost differs between cards.
version: 1
name: p100
base: p150
dram:
  channels:
    - [[0, 0], [0, 1], [0, 11]]
    - [[0, 2], [0, 10], [0, 3]]
    - [[0, 9], [0, 4], [0, 8]]
    - [[0, 5], [0, 7], [0, 6]]
    - [[9, 0], [9, 1], [9, 11]]
    - [[9, 2], [9, 10], [9, 3]]
    - [[9, 9], [9, 4], [9, 8]]
