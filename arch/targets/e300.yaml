# Two Grayskulls of 96 cores, which reach each other over PCIe. Assumed: the e75's clock and DRAM.
version: 1
name: e300
base: e75
chips:
  - {harvested_rows: [10, 11], pcie: true}
  - {harvested_rows: [10, 11], pcie: true}
