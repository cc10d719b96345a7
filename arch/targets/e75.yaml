# Tenstorrent's specification: 96 cores at 1 GHz. Which two rows are lost differs between cards.
version: 1
name: e75
base: grayskull
clock_ghz: 1.0
chips:
  - {harvested_rows: [10, 11], pcie: true}
dram:
  channel_gb_per_s: 11.27           # The backend's measured 10.5 GiB/s, runtime_params.cpp.
