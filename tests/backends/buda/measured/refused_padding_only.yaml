devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [1, 6], t: 1, mblock: [1, 1], ublock: [3, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456]]}
  q1: {type: queue, input: HOST, entries: 64, grid_size: [1, 1], t: 3, mblock: [2, 1], ublock: [5, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 269484032]]}
  q2: {type: queue, input: op1, entries: 64, grid_size: [1, 6], t: 1, mblock: [9, 2], ublock: [2, 2], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[2, 269484032], [3, 269484032], [4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: matmul, grid_loc: [4, 0], grid_transpose: false, inputs: [q0, q1], grid_size: [3, 4], t: 3, mblock: [1, 2], ublock: [1, 3], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_pad: {rt: 2, ct: 4, pad_value: 0.0}, input_0_tms: [vslice: 3], input_1_tms: [broadcast: {c: 24}], attributes: {m_k: 10, u_kt: 1, min_buffer_input: 1}}
    op1: {type: splice, grid_loc: [0, 0], grid_transpose: false, inputs: [op0, op0], grid_size: [1, 6], t: 1, mblock: [18, 2], ublock: [1, 2], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [vstack: 3], input_1_tms: [vstack: 3], input_buf_min_size_tiles: [0, 100], attributes: {input0: [0, 18, 18], input1: [0, 18, 18]}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: padding-only
