version: 1
name: pair
base: wormhole_b0
clock_ghz: 0.9
chips:
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [3], pcie: false}
links:
  - {chips: [0, 1], channels: [8, 0]}
core: {l1_bytes: 2000000}
