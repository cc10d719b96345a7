devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [2, 2], t: 1, mblock: [4, 1], ublock: [1, 8], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456]], layout: flat}
  q1: {type: queue, input: op1, entries: 64, grid_size: [7, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032], [4, 269484032], [5, 269484032]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: tilizer, grid_loc: [0, 1], grid_transpose: false, inputs: [q0], grid_size: [8, 2], t: 1, mblock: [1, 1], ublock: [1, 8], ublock_order: r, buf_size_mb: 4, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [100]}
    op1: {type: reduce, grid_loc: [0, 7], grid_transpose: false, inputs: [op0], grid_size: [7, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_unpad: {rt: 1, ct: 0}, input_dram_io_buf_size_tiles: [0], overlay_size: 70000, attributes: {dim: c, type: max, m_k: 4, u_kt: 4}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: unread-buffer
