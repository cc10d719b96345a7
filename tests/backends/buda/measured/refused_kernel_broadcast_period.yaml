devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [1, 2], t: 1, mblock: [4, 6], ublock: [1, 4], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456]], layout: flat}
  q1: {type: queue, input: HOST, entries: 64, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: RawUInt32, target_device: 0, loc: dram, dram: [[3, 268435456]]}
  q2: {type: queue, input: HOST, entries: 1, grid_size: [2, 1], t: 1, mblock: [12, 24], ublock: [2, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[4, 268435456], [5, 268435456]]}
  q3: {type: queue, input: op0, entries: 64, grid_size: [1, 4], t: 1, mblock: [2, 3], ublock: [1, 4], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032]]}
  q4: {type: queue, input: op1, entries: 64, grid_size: [2, 2], t: 1, mblock: [1, 24], ublock: [1, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: embedding, grid_loc: [0, 0], grid_transpose: false, inputs: [q0, q1], grid_size: [1, 4], t: 1, mblock: [2, 3], ublock: [1, 4], ublock_order: c, buf_size_mb: 2, in_df: [Float16_b, RawUInt32], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {num_indices: 64}}
    op1: {type: matmul, grid_loc: [0, 4], grid_transpose: false, inputs: [op0, q2], grid_size: [2, 2], t: 1, mblock: [1, 12], ublock: [1, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_1_tms: [broadcast: {c: 2}], input_dram_io_buf_size_tiles: [0, 4], attributes: {m_k: 4, u_kt: 12, kernel_broadcast: {input_1: 24}}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q2: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: kernel-broadcast-period
