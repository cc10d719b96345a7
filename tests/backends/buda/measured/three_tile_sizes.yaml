devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 256, grid_size: [1, 2], t: 12, mblock: [1, 1], ublock: [2, 2], ublock_order: r, df: Bfp2_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456]]}
  q1: {type: queue, input: HOST, entries: 1, grid_size: [4, 1], t: 12, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float32, target_device: 0, loc: dram, dram: [[3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456]]}
  q2: {type: queue, input: op1, entries: 256, grid_size: [1, 1], t: 12, mblock: [1, 1], ublock: [2, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 269484032]]}
graphs:
  g0:
    target_device: 0
    input_count: 256
    op0: {type: add, grid_loc: [0, 0], grid_transpose: false, inputs: [q0, q0], grid_size: [2, 4], t: 12, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 24, in_df: [Bfp2_b, Bfp2_b], out_df: Float32, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
    op1: {type: matmul, grid_loc: [0, 4], grid_transpose: true, inputs: [op0, q1], grid_size: [1, 1], t: 12, mblock: [1, 1], ublock: [2, 1], ublock_order: r, buf_size_mb: 8, in_df: [Float32, Float32], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {m_k: 1, u_kt: 4}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 254720, overlay: 7952, streams: 0}
  op1: {l1: 397184, overlay: 29724, streams: 3}
