devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 3, grid_size: [2, 1], t: 2, mblock: [1, 4], ublock: [2, 2], ublock_order: c, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456]]}
  q1: {type: queue, input: op1, entries: 3, grid_size: [3, 1], t: 2, mblock: [8, 1], ublock: [2, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[3, 268435456], [4, 268435456], [5, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 3
    op0: {type: nop, grid_loc: [0, 0], grid_transpose: false, inputs: [q0], grid_size: [4, 4], t: 2, mblock: [1, 3], ublock: [1, 8], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b], out_df: Bfp2_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [broadcast: {c: 12}]}
    op1: {type: reduce, grid_loc: [0, 4], grid_transpose: false, inputs: [op0], grid_size: [3, 1], t: 2, mblock: [8, 1], ublock: [2, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp2_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [hslice: 12, vstack: 12], attributes: {dim: c, type: max, m_k: 2, u_kt: 4}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 121344, overlay: 5376, streams: 1}
  op1: {l1: 117888, overlay: 15368, streams: 3}
