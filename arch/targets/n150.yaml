# Tenstorrent's specification: 72 cores at 1 GHz. Which row is lost differs between cards.
version: 1
name: n150
base: wormhole_b0
chips:
  - {harvested_rows: [11], pcie: true}
