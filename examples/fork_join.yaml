# y = x - max(x), over 64 slices. `largest` gives nothing until it has seen every slice of `fork`,
# and meanwhile `join` has nowhere to keep the slices that reach it directly.
devices:
  arch: wormhole_b0

queues:
  x: {input: HOST, type: queue, entries: 8, grid_size: [1, 1], t: 64, mblock: [1, 1], ublock: [1, 1],
      df: Float16_b, target_device: 0, loc: dram, dram: [[1, 0x20000000]]}
  y: {input: join, type: queue, entries: 8, grid_size: [1, 1], t: 64, mblock: [1, 1], ublock: [1, 1],
      df: Float16_b, target_device: 0, loc: dram, dram: [[2, 0x20000000]]}

graphs:
  main:
    target_device: 0
    input_count: 8
    fork: {type: nop, inputs: [x], grid_loc: [0, 0], grid_size: [1, 1],
           t: 64, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2,
           in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b,
           math_fidelity: HiFi3}
    largest: {type: reduce, inputs: [fork], grid_loc: [0, 1], grid_size: [1, 1],
              t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2,
              in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b,
              math_fidelity: HiFi3, attributes: {dim: z, z: 64, type: max}}
    join: {type: subtract, inputs: [fork, largest], grid_loc: [0, 2], grid_size: [1, 1],
           t: 64, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2,
           in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b,
           math_fidelity: HiFi3, input_1_tms: [broadcast: {z: 64}],
           input_buf_min_size_tiles: [0, 0]}

programs:
  - run:
    - execute: {graph_name: main, queue_settings: {
        x: {prologue: false, rd_ptr_local: 0, rd_ptr_global: 0}}}
