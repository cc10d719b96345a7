devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 8, grid_size: [1, 1], t: 4, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456]], layout: flat}
  q1: {type: queue, input: op1, entries: 8, grid_size: [1, 1], t: 4, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[2, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 8
    op0: {type: tilizer, grid_loc: [0, 0], grid_transpose: false, inputs: [q0], grid_size: [1, 1], t: 4, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
    op1: {type: add, grid_loc: [0, 1], grid_transpose: false, inputs: [op0, op0], grid_size: [1, 1], t: 4, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 4, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 69696, overlay: 2152, streams: 1}
  op1: {l1: 107648, overlay: 1876, streams: 0}
