# Tenstorrent's specification: 120 cores and 32 GB. Which columns are lost differs between cards.
version: 1
name: p150
base: blackhole
noc: {harvested_columns: [15, 16]}
