devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [8, 3], t: 12, mblock: [2, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032], [4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608], [2, 270532608], [3, 270532608], [4, 270532608], [5, 270532608], [0, 270532608], [1, 271581184], [2, 271581184], [3, 271581184], [4, 271581184], [5, 271581184], [0, 271581184]]}
  q2: {type: queue, input: HOST, entries: 64, grid_size: [8, 1], t: 1, mblock: [2, 1], ublock: [3, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[3, 272629760], [4, 272629760], [5, 272629760], [0, 272629760], [1, 273678336], [2, 273678336], [3, 273678336], [4, 273678336]]}
  q3: {type: queue, input: HOST, entries: 64, grid_size: [2, 1], t: 12, mblock: [1, 3], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[5, 273678336], [0, 273678336]]}
  q4: {type: queue, input: HOST, entries: 1, grid_size: [1, 1], t: 12, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 274726912]]}
  q5: {type: queue, input: op1, entries: 64, grid_size: [8, 1], t: 12, mblock: [1, 16], ublock: [6, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[2, 274726912], [3, 274726912], [4, 274726912], [5, 274726912], [0, 274726912], [1, 275775488], [2, 275775488], [3, 275775488]]}
  q6: {type: queue, input: op2, entries: 64, grid_size: [1, 3], t: 12, mblock: [4, 1], ublock: [4, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[4, 275775488], [5, 275775488], [0, 275775488]]}
  q7: {type: queue, input: op4, entries: 64, grid_size: [1, 1], t: 12, mblock: [3, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 276824064]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: nop, grid_loc: [0, 0], grid_transpose: false, inputs: [q0], grid_size: [1, 3], t: 12, mblock: [4, 1], ublock: [4, 1], ublock_order: r, buf_size_mb: 4, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, overlay_size: 70000}
    op1: {type: matmul, grid_loc: [0, 3], grid_transpose: false, inputs: [q2, op0], grid_size: [8, 1], t: 12, mblock: [1, 16], ublock: [6, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [broadcast: {z: 12}, broadcast: {c: 3}], input_1_tms: [transpose], input_buf_min_size_tiles: [50, 50], input_dram_io_buf_size_tiles: [49, 4], attributes: {m_k: 3, u_kt: 1}}
    op2: {type: add, grid_loc: [8, 1], grid_transpose: false, inputs: [op0, q3], grid_size: [1, 3], t: 12, mblock: [4, 1], ublock: [4, 1], ublock_order: r, buf_size_mb: 4, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_1_tms: [broadcast: {r: 8}]}
    op3: {type: matmul, grid_loc: [0, 4], grid_transpose: false, inputs: [q4, op0], grid_size: [2, 3], t: 12, mblock: [2, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 24, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [broadcast: {r: 4}, broadcast: {c: 32}], input_1_tms: [broadcast: {r: 2}], attributes: {m_k: 8, u_kt: 4}}
    op4: {type: reduce, grid_loc: [5, 0], grid_transpose: false, inputs: [op3], grid_size: [1, 1], t: 12, mblock: [3, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 8, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_unpad: {rt: 1, ct: 0}, attributes: {dim: c, type: max, m_k: 1, u_kt: 3}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q2: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q3: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q4: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: overlay-overflow
