# Two n300 cards, cabled into a ring of four chips.
version: 1
base: n300
chips:
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: false}
  - {harvested_rows: [10, 11], pcie: false}
  - {harvested_rows: [10, 11], pcie: true}
links:
  - {chips: [0, 1], channels: [8, 0]}
  - {chips: [0, 1], channels: [9, 1]}
  - {chips: [1, 2], channels: [6, 6]}
  - {chips: [1, 2], channels: [7, 7]}
  - {chips: [3, 2], channels: [8, 0]}
  - {chips: [3, 2], channels: [9, 1]}
  - {chips: [3, 0], channels: [6, 6]}
  - {chips: [3, 0], channels: [7, 7]}
