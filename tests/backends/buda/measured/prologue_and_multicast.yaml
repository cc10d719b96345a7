devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [1, 8], t: 4, mblock: [12, 1], ublock: [1, 1], ublock_order: c, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032]]}
  q1: {type: queue, input: HOST, entries: 1, grid_size: [4, 3], t: 4, mblock: [6, 1], ublock: [2, 4], ublock_order: c, df: Bfp8_b, target_device: 0, loc: dram, dram: [[3, 269484032], [4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608], [2, 270532608], [3, 270532608], [4, 270532608], [5, 270532608], [0, 270532608], [1, 271581184], [2, 271581184]]}
  q2: {type: queue, input: op1, entries: 64, grid_size: [4, 4], t: 4, mblock: [72, 2], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[3, 271581184], [4, 271581184], [5, 271581184], [0, 271581184], [1, 272629760], [2, 272629760], [3, 272629760], [4, 272629760], [5, 272629760], [0, 272629760], [1, 273678336], [2, 273678336], [3, 273678336], [4, 273678336], [5, 273678336], [0, 273678336]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: matmul, grid_loc: [0, 6], grid_transpose: false, inputs: [q1, q0], grid_size: [6, 2], t: 4, mblock: [2, 2], ublock: [4, 2], ublock_order: r, buf_size_mb: 1, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_dram_io_buf_size_tiles: [0, 49], attributes: {m_k: 6, u_kt: 2}}
    op1: {type: splice, grid_loc: [0, 0], grid_transpose: false, inputs: [op0, op0], grid_size: [4, 4], t: 4, mblock: [72, 2], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [broadcast: {r: 3}], input_1_tms: [broadcast: {r: 3}], input_buf_min_size_tiles: [100, 200], attributes: {input0: [0, 72, 72], input1: [0, 72, 72]}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 650368, overlay: 31012, streams: 22}
  op1: {l1: 718208, overlay: 6708, streams: 6}
