devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 2, grid_size: [3, 6], t: 12, mblock: [16, 1], ublock: [1, 2], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032], [4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608], [2, 270532608], [3, 270532608], [4, 270532608], [5, 270532608], [0, 270532608]]}
  q1: {type: queue, input: HOST, entries: 1, grid_size: [1, 1], t: 12, mblock: [2, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 271581184]]}
  q2: {type: queue, input: HOST, entries: 1, grid_size: [1, 3], t: 1, mblock: [1, 6], ublock: [1, 4], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[2, 271581184], [3, 271581184], [4, 271581184]]}
  q3: {type: queue, input: op2, entries: 2, grid_size: [1, 6], t: 2, mblock: [1, 12], ublock: [4, 1], ublock_order: c, df: Bfp8_b, target_device: 0, loc: dram, dram: [[5, 271581184], [0, 271581184], [1, 272629760], [2, 272629760], [3, 272629760], [4, 272629760]]}
graphs:
  g0:
    target_device: 0
    input_count: 2
    op0: {type: fused_op, grid_loc: [6, 1], grid_transpose: false, inputs: [q0, q0, q0], grid_size: [1, 4], t: 12, mblock: [12, 3], ublock: [4, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {fused_op_id: 0}}
    op1: {type: matmul, grid_loc: [0, 0], grid_transpose: false, inputs: [q1, op0], grid_size: [4, 4], t: 12, mblock: [1, 1], ublock: [1, 3], ublock_order: r, buf_size_mb: 24, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_1_unpad: {rt: 1, ct: 0}, input_0_tms: [broadcast: {c: 47}, broadcast: {r: 2}], overlay_size: 200000, attributes: {m_k: 47, u_kt: 1}}
    op2: {type: add, grid_loc: [0, 4], grid_transpose: true, inputs: [op1, q2], grid_size: [1, 6], t: 2, mblock: [1, 12], ublock: [4, 1], ublock_order: c, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [hstack: 6], input_1_tms: [broadcast: {z: 2}, broadcast: {r: 4}], input_buf_min_size_tiles: [0, 100], overlay_size: 131072, attributes: {kernel_broadcast: {input_1: 48}}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q2: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
fused_ops:
  0: {inputs: 3, intermediates: 0, schedules: [[{s1: {type: add, inputs: [input0, input1], mblock: [12, 3], ublock: [4, 1], output: dest}}, {s2: {type: add, inputs: [dest, input2], mblock: [12, 3], ublock: [4, 1], output: output}}]]}
measured:
  op0: {l1: 537600, overlay: 32376, streams: 0}
  op1: {l1: 197120, overlay: 98128, streams: 9}
  op2: {l1: 210560, overlay: 9648, streams: 3}
