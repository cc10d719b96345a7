devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 1, grid_size: [3, 1], t: 4, mblock: [1, 4], ublock: [1, 3], ublock_order: r, df: Float32, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456]]}
  q1: {type: queue, input: HOST, entries: 1, grid_size: [3, 2], t: 1, mblock: [4, 12], ublock: [1, 2], ublock_order: c, df: Bfp2_b, target_device: 0, loc: dram, dram: [[4, 268435456], [5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032]]}
  q2: {type: queue, input: HOST, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float32, target_device: 0, loc: dram, dram: [[4, 269484032]]}
  q3: {type: queue, input: op1, entries: 2, grid_size: [6, 4], t: 1, mblock: [2, 1], ublock: [2, 3], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[5, 269484032], [0, 269484032], [1, 270532608], [2, 270532608], [3, 270532608], [4, 270532608], [5, 270532608], [0, 270532608], [1, 271581184], [2, 271581184], [3, 271581184], [4, 271581184], [5, 271581184], [0, 271581184], [1, 272629760], [2, 272629760], [3, 272629760], [4, 272629760], [5, 272629760], [0, 272629760], [1, 273678336], [2, 273678336], [3, 273678336], [4, 273678336]]}
graphs:
  g0:
    target_device: 0
    input_count: 2
    op0: {type: matmul, grid_loc: [4, 5], grid_transpose: false, inputs: [q1, q0, q2], grid_size: [2, 2], t: 1, mblock: [2, 3], ublock: [3, 2], ublock_order: r, buf_size_mb: 2, in_df: [Bfp2_b, Float32, Float32], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_1_tms: [transpose, broadcast: {c: 4}, vstack: 4], input_2_tms: [broadcast: {r: 12}, broadcast: {c: 12}], attributes: {m_k: 8, u_kt: 6, bias: true}}
    op1: {type: splice, grid_loc: [2, 0], grid_transpose: false, inputs: [op0, op0], grid_size: [6, 4], t: 1, mblock: [2, 1], ublock: [2, 3], ublock_order: r, buf_size_mb: 1, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [0, 20], attributes: {input0: [0, 1, 1], input1: [0, 1, 1]}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q2: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 1135104, overlay: 56496, streams: 23}
  op1: {l1: 192384, overlay: 1804, streams: 0}
