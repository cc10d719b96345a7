devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 1, grid_size: [1, 6], t: 12, mblock: [1, 2], ublock: [1, 4], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456]]}
  q2: {type: queue, input: HOST, entries: 1, grid_size: [2, 5], t: 4, mblock: [1, 29], ublock: [1, 1], ublock_order: c, df: Bfp8_b, target_device: 0, loc: dram, dram: [[5, 270532608], [0, 270532608], [1, 271581184], [2, 271581184], [3, 271581184], [4, 271581184], [5, 271581184], [0, 271581184], [1, 272629760], [2, 272629760]]}
  q3: {type: queue, input: op2, entries: 1, grid_size: [4, 1], t: 1, mblock: [8, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[3, 272629760], [4, 272629760], [5, 272629760], [0, 272629760]]}
  q4: {type: queue, input: op3, entries: 1, grid_size: [2, 1], t: 1, mblock: [2, 1], ublock: [8, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 273678336], [2, 273678336]]}
graphs:
  g0:
    target_device: 0
    input_count: 1
    op0: {type: splice, grid_loc: [0, 0], grid_transpose: true, inputs: [q0, q2], grid_size: [1, 1], t: 4, mblock: [4, 145], ublock: [1, 1], ublock_order: r, buf_size_mb: 8, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_pad: {rt: 1, ct: 1, pad_value: 0.0}, input_0_tms: [hstack: 3], attributes: {input0: [0, 290, 290], input1: [0, 290, 290]}}
    op1: {type: splice, grid_loc: [0, 1], grid_transpose: false, inputs: [op0, op0], grid_size: [8, 1], t: 1, mblock: [4, 145], ublock: [1, 2], ublock_order: r, buf_size_mb: 1, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [broadcast: {c: 2}, vstack: 4], input_1_tms: [broadcast: {c: 2}, vstack: 4], attributes: {input0: [0, 290, 290], input1: [0, 290, 290]}}
    op2: {type: reduce, grid_loc: [0, 2], grid_transpose: false, inputs: [op1], grid_size: [4, 1], t: 1, mblock: [8, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {dim: c, type: max, m_k: 290, u_kt: 1}}
    op3: {type: reduce, grid_loc: [0, 3], grid_transpose: false, inputs: [op1], grid_size: [2, 1], t: 1, mblock: [2, 1], ublock: [8, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [0], attributes: {dim: c, type: max, m_k: 58, u_kt: 5}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q2: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: l1-overflow
