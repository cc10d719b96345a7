devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 3, grid_size: [1, 1], t: 2, mblock: [1, 4], ublock: [1, 2], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456]], layout: flat}
  q1: {type: queue, input: op1, entries: 3, grid_size: [1, 1], t: 2, mblock: [2, 2], ublock: [1, 4], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[2, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 3
    op0: {type: tilizer, grid_loc: [3, 3], grid_transpose: false, inputs: [q0], grid_size: [1, 4], t: 2, mblock: [1, 1], ublock: [1, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
    op1: {type: splice, grid_loc: [0, 0], grid_transpose: false, inputs: [op0, op0], grid_size: [1, 1], t: 2, mblock: [2, 2], ublock: [1, 4], ublock_order: r, buf_size_mb: 4, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {input0: [0, 2, 2], input1: [0, 2, 2]}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 73856, overlay: 2508, streams: 1}
  op1: {l1: 282368, overlay: 6684, streams: 6}
