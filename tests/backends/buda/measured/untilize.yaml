devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [1, 2], t: 1, mblock: [3, 2], ublock: [4, 2], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456]]}
  q1: {type: queue, input: op1, entries: 64, grid_size: [1, 1], t: 1, mblock: [4, 8], ublock: [3, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[3, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: nop, grid_loc: [0, 1], grid_transpose: true, inputs: [q0], grid_size: [1, 8], t: 1, mblock: [4, 1], ublock: [3, 1], ublock_order: c, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_dram_io_buf_size_tiles: [0]}
    op1: {type: nop, grid_loc: [8, 0], grid_transpose: false, inputs: [op0], grid_size: [2, 8], t: 1, mblock: [2, 1], ublock: [3, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, untilize_output: true}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 157568, overlay: 11652, streams: 1}
  op1: {l1: 82496, overlay: 1596, streams: 0}
