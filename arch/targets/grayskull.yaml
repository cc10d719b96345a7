# One whole Grayskull chip. "Backend" is tenstorrent/tt-budabackend; docs/targets.md explains each key.
version: 1
name: grayskull
arch: grayskull
clock_ghz: 1.2                      # The e150's specification.
epoch_switch_cycles: 25000          # Assumed: no figure is published.

chips:
  - {harvested_rows: [], pcie: true}
links: []

features: []

core:
  l1_bytes: 1048576                 # Backend, soc_descriptors/.
  l1_reserved_bytes: 208960         # What the backend's pipegen2 keeps from buffers.
  overlay_bytes: 65408              # Backend, l1_address_map.h.
  tile_product_cycles: 32           # PyBuda's theoretical time, matmul.py.
  dest_tiles: 8                     # Backend, netlist_parser.cpp.
  multicast_streams: 3              # These four: backend, core_resources_constants.h.
  extra_streams: 24
  dram_read_streams: 8
  dram_write_streams: 8
  fork_streams: 16                  # Backend, net2pipe_constants.h.

noc:                                # Coordinates: backend, soc_descriptors/.
  columns: 13
  rows: 12
  worker_columns: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
  worker_rows: [1, 2, 3, 4, 5, 7, 8, 9, 10, 11]
  link_bytes_per_cycle: 32          # These two: backend, docs/public/performance.md.
  stream_bytes_per_cycle: 28
  hop_cycles: 9                     # Assumed: Wormhole's.

dram:
  channels: [[[1, 0]], [[1, 6]], [[4, 0]], [[4, 6]], [[7, 0]], [[7, 6]], [[10, 0]], [[10, 6]]]
  channel_bytes: 0x40000000
  # The backend measures 10.5 GiB/s on memory rated at 102 GB/s (runtime_params.cpp). Assumed: that
  # this scales to the e150's 118 GB/s.
  channel_gb_per_s: 13.0
  write_link_share: 0.69            # Assumed: Wormhole's.
  latency_cycles: 500               # Assumed.
  reserved_bytes: 0x800000          # These three: backend, epoch_loader.cpp.
  reserved_bytes_per_worker: 4055040
  reserved_bytes_per_ethernet_core: 0
  peer_window: [0x30000000, 0x40000000]  # Backend, runtime_types.hpp.

host:
  pcie: [0, 4]
  gb_per_s: 24                      # PyBuda's figure for PCIe 4.0 x16.
  copy_share: 0.86                  # Assumed: Wormhole's.
  channels: 1
  channel_bytes: 0x40000000         # These two: backend, host_mem_address_map.h.
  reserved_bytes: 0x8000000

ethernet:
  cores: []
  link_gb_per_s: 12.5               # Unused: there are no Ethernet cores.
  l1_bytes: 0
  streams: 0

kernels:
  like: grayskull
