devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [1, 1], t: 1, mblock: [8, 1], ublock: [2, 2], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456]]}
  q1: {type: queue, input: HOST, entries: 64, grid_size: [8, 1], t: 1, mblock: [2, 1], ublock: [1, 2], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032]]}
  q2: {type: queue, input: op1, entries: 64, grid_size: [16, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: c, df: Bfp4_b, target_device: 0, loc: dram, dram: [[4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608], [2, 270532608], [3, 270532608], [4, 270532608], [5, 270532608], [0, 270532608], [1, 271581184], [2, 271581184], [3, 271581184], [4, 271581184], [5, 271581184], [0, 271581184], [1, 272629760]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: fused_op, grid_loc: [0, 0], grid_transpose: false, inputs: [q0, q0, q1, q0, q1, q1, q0, q0], grid_size: [8, 1], t: 1, mblock: [1, 2], ublock: [2, 1], ublock_order: r, buf_size_mb: 4, in_df: [Bfp8_b, Bfp8_b, Bfp4_b, Bfp8_b, Bfp4_b, Bfp4_b, Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, overlay_size: 70000, attributes: {fused_op_id: 0}}
    op1: {type: reduce, grid_loc: [8, 0], grid_transpose: true, inputs: [op0], grid_size: [8, 1], t: 1, mblock: [2, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b], out_df: Bfp4_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [50], attributes: {dim: c, type: max, m_k: 2, u_kt: 1}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
fused_ops:
  0: {inputs: 8, intermediates: 0, schedules: [[{s1: {type: add, inputs: [input0, input1], mblock: [1, 2], ublock: [2, 1], output: dest}}, {s2: {type: add, inputs: [dest, input2], mblock: [1, 2], ublock: [2, 1], output: dest}}, {s3: {type: add, inputs: [dest, input3], mblock: [1, 2], ublock: [2, 1], output: dest}}, {s4: {type: add, inputs: [dest, input4], mblock: [1, 2], ublock: [2, 1], output: dest}}, {s5: {type: add, inputs: [dest, input5], mblock: [1, 2], ublock: [2, 1], output: dest}}, {s6: {type: add, inputs: [dest, input6], mblock: [1, 2], ublock: [2, 1], output: dest}}, {s7: {type: add, inputs: [dest, input7], mblock: [1, 2], ublock: [2, 1], output: output}}]]}
measured:
  op0: {l1: 383616, overlay: 28448, streams: 0}
  op1: {l1: 91200, overlay: 9040, streams: 1}
