# Tenstorrent's specification: two Wormholes of 64 cores at 1 GHz, of which one has PCIe.
version: 1
name: n300
base: wormhole_b0
chips:
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: false}
links:
  - {chips: [0, 1], channels: [8, 0]}
  - {chips: [0, 1], channels: [9, 1]}
