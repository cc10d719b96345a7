devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 3, grid_size: [1, 1], t: 12, mblock: [1, 12], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456]]}
  q1: {type: queue, input: op1, entries: 3, grid_size: [1, 1], t: 3, mblock: [2, 3], ublock: [2, 4], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[2, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 3
    op0: {type: reduce, grid_loc: [4, 7], grid_transpose: false, inputs: [q0], grid_size: [1, 2], t: 12, mblock: [1, 2], ublock: [1, 3], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [50], attributes: {dim: r, type: max, m_k: 1, u_kt: 1}}
    op1: {type: nop, grid_loc: [0, 0], grid_transpose: false, inputs: [op0], grid_size: [2, 1], t: 3, mblock: [1, 3], ublock: [2, 4], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [vstack: 2, vstack: 2], input_buf_min_size_tiles: [200], untilize_output: true}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: streamed-stack
