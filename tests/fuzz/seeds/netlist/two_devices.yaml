# One graph, copied onto two chips.
devices:
  arch: wormhole_b0
queues:
  in: {input: HOST, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], df: Float16_b, target_device: [0, 1], loc: dram, dram: [[0, 0x10000000]]}
  out: {input: copy, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], df: Float16_b, target_device: [0, 1], loc: host, host: [[0, 0x1000]]}
graphs:
  each:
    target_device: [0, 1]
    input_count: 2
    copy: {type: nop, grid_loc: [0, 0], inputs: [in], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
programs:
  - run:
    - execute: {graph_name: each, queue_settings: {in: {rd_ptr_local: 0, rd_ptr_global: 0}}}
