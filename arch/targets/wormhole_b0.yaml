# One whole Wormhole chip. "Backend" is tenstorrent/tt-budabackend; docs/targets.md explains each key.
version: 1
name: wormhole_b0
arch: wormhole_b0
clock_ghz: 1.0                      # The n150's specification.
epoch_switch_cycles: 25000          # Assumed: no figure is published.

chips:
  - {harvested_rows: [], pcie: true}
links: []

features:                           # What the backend's parser allows here and not on Grayskull.
  - wide_accumulation
  - l1_accumulation
  - stochastic_rounding
  - small_tiles
  - dram_ports
  - pack_thread_sfpu
  - binary_transpose
  - dest_as_second_operand
  - mixed_exponent_spills
  - gradient_on_any_op
  - aligned_kernel_broadcast
  - direct_multicast
  - ethernet

core:
  l1_bytes: 1499136                 # Backend, soc_descriptors/.
  l1_reserved_bytes: 208960         # What the backend's pipegen2 keeps from buffers.
  overlay_bytes: 65408              # Backend, l1_address_map.h.
  tile_product_cycles: 16           # PyBuda's theoretical time, matmul.py.
  dest_tiles: 8                     # Backend, netlist_parser.cpp.
  multicast_streams: 4              # These four: backend, core_resources_constants.h.
  extra_streams: 24
  dram_read_streams: 8
  dram_write_streams: 8
  fork_streams: 16                  # Backend, net2pipe_constants.h.

noc:                                # Coordinates: backend, soc_descriptors/.
  columns: 10
  rows: 12
  worker_columns: [1, 2, 3, 4, 6, 7, 8, 9]
  worker_rows: [1, 2, 3, 4, 5, 7, 8, 9, 10, 11]
  link_bytes_per_cycle: 32          # These two: backend, docs/public/performance.md.
  stream_bytes_per_cycle: 28
  hop_cycles: 9                     # tenstorrent/tt-isa-documentation.

dram:
  channels:
    - [[0, 0], [0, 1], [0, 11]]
    - [[0, 5], [0, 6], [0, 7]]
    - [[5, 0], [5, 1], [5, 11]]
    - [[5, 2], [5, 9], [5, 10]]
    - [[5, 3], [5, 4], [5, 8]]
    - [[5, 5], [5, 6], [5, 7]]
  channel_bytes: 0x80000000
  banks_per_channel: 2              # These two: tenstorrent/tt-isa-documentation. Each GiB is a
  channel_gb_per_s: 22.2            # GDDR channel of its own.
  write_link_share: 0.69            # A bank's rate over a link's; it meets that source's writes.
  latency_cycles: 500               # Assumed.
  reserved_bytes: 0x800000          # These three: backend, epoch_loader.cpp.
  reserved_bytes_per_worker: 4177920
  reserved_bytes_per_ethernet_core: 2342912
  peer_window: [0x30000000, 0x40000000]  # Backend, runtime_types.hpp.

host:
  pcie: [0, 3]
  gb_per_s: 24                      # PyBuda's figure for PCIe 4.0 x16.
  copy_share: 0.86                  # Measured: 20.69 GB/s, tenstorrent/tt-isa-documentation.
  channels: 4
  channel_bytes: 0x40000000         # These two: backend, host_mem_address_map.h.
  reserved_bytes: 0x8000000

ethernet:
  cores: [[9, 0], [1, 0], [8, 0], [2, 0], [7, 0], [3, 0], [6, 0], [4, 0],
          [9, 6], [1, 6], [8, 6], [2, 6], [7, 6], [3, 6], [6, 6], [4, 6]]
  link_gb_per_s: 12.5               # 100 Gb/s in each direction.
  l1_bytes: 262144
  streams: 7                        # Backend, core_resources_constants.h.

kernels:
  like: wormhole_b0

metalium:
  dispatch_rows: 1                  # These four: tt-metal, its core and SoC descriptors.
  dispatch_columns: 0
  l1_reserved_bytes: 105824
  banks_per_channel: 2
  bytes_per_cycle: 30               # These two: tt-npe's measured rates. 128 bytes go at 5.5 a cycle.
  issue_cycles: 23
