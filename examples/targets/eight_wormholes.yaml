# Four n300 cards, cabled into a ring of eight chips.
version: 1
base: n300
chips:
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: false}
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: false}
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: false}
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: false}
links:
  - {chips: [0, 1], channels: [8, 0]}
  - {chips: [0, 1], channels: [9, 1]}
  - {chips: [1, 2], channels: [6, 14]}
  - {chips: [1, 2], channels: [7, 15]}
  - {chips: [2, 3], channels: [8, 0]}
  - {chips: [2, 3], channels: [9, 1]}
  - {chips: [3, 4], channels: [6, 14]}
  - {chips: [3, 4], channels: [7, 15]}
  - {chips: [4, 5], channels: [8, 0]}
  - {chips: [4, 5], channels: [9, 1]}
  - {chips: [5, 6], channels: [6, 14]}
  - {chips: [5, 6], channels: [7, 15]}
  - {chips: [6, 7], channels: [8, 0]}
  - {chips: [6, 7], channels: [9, 1]}
  - {chips: [7, 0], channels: [6, 14]}
  - {chips: [7, 0], channels: [7, 15]}
