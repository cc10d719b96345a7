devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 1, grid_size: [3, 1], t: 6, mblock: [1, 2], ublock: [1, 4], ublock_order: r, df: Float32, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456]]}
  q1: {type: queue, input: HOST, entries: 1, grid_size: [1, 1], t: 6, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float32, target_device: 0, loc: dram, dram: [[4, 268435456]]}
  q2: {type: queue, input: op1, entries: 128, grid_size: [1, 4], t: 6, mblock: [2, 2], ublock: [2, 1], ublock_order: r, df: Float32, target_device: 0, loc: dram, dram: [[5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032]]}
graphs:
  g0:
    target_device: 0
    input_count: 128
    op0: {type: reduce, grid_loc: [9, 0], grid_transpose: false, inputs: [q0], grid_size: [1, 8], t: 6, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 12, in_df: [Float32], out_df: Float32, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_dram_io_buf_size_tiles: [4], attributes: {dim: r, type: max, m_k: 3, u_kt: 1}}
    op1: {type: splice, grid_loc: [0, 0], grid_transpose: false, inputs: [op0, q1], grid_size: [1, 4], t: 6, mblock: [2, 2], ublock: [2, 1], ublock_order: r, buf_size_mb: 1, in_df: [Float32, Float32], out_df: Float32, intermed_df: Float32, acc_df: Float16_b, math_fidelity: HiFi3, input_0_pad: {rt: 1, ct: 0, pad_value: 0.0}, input_1_tms: [broadcast: {r: 2}, broadcast: {c: 8}], attributes: {input0: [0, 2, 2], input1: [0, 2, 2]}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: extra-streams
