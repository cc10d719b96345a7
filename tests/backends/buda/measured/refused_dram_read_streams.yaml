devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 3, grid_size: [1, 1], t: 1, mblock: [2, 1], ublock: [1, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456]]}
  q1: {type: queue, input: HOST, entries: 3, grid_size: [2, 1], t: 1, mblock: [1, 1], ublock: [2, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[2, 268435456], [3, 268435456]]}
  q2: {type: queue, input: HOST, entries: 3, grid_size: [2, 1], t: 1, mblock: [1, 1], ublock: [2, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[4, 268435456], [5, 268435456]]}
  q3: {type: queue, input: HOST, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[0, 268435456]]}
  q4: {type: queue, input: op1, entries: 3, grid_size: [4, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 269484032], [2, 269484032], [3, 269484032], [4, 269484032]]}
graphs:
  g0:
    target_device: 0
    input_count: 3
    op0: {type: nop, grid_loc: [0, 0], grid_transpose: false, inputs: [q0], grid_size: [2, 1], t: 2, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [broadcast: {z: 2}], overlay_size: 70000}
    op1: {type: fused_op, grid_loc: [0, 1], grid_transpose: false, inputs: [op0, q1, q1, q2, q1, q2, q2, q1, q3, q1, q1, q2], grid_size: [4, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b, Bfp8_b, Float16_b, Bfp8_b, Float16_b, Float16_b, Bfp8_b, Float16_b, Bfp8_b, Bfp8_b, Float16_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [vstack: 2], input_8_tms: [broadcast: {r: 4}], attributes: {fused_op_id: 1}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q2: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q3: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
fused_ops:
  1: {inputs: 12, intermediates: 0, schedules: [[{s1: {type: add, inputs: [input0, input1], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s2: {type: add, inputs: [dest, input2], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s3: {type: add, inputs: [dest, input3], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s4: {type: add, inputs: [dest, input4], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s5: {type: add, inputs: [dest, input5], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s6: {type: add, inputs: [dest, input6], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s7: {type: add, inputs: [dest, input7], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s8: {type: add, inputs: [dest, input8], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s9: {type: add, inputs: [dest, input9], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s10: {type: add, inputs: [dest, input10], mblock: [1, 1], ublock: [1, 1], output: dest}}, {s11: {type: add, inputs: [dest, input11], mblock: [1, 1], ublock: [1, 1], output: output}}]]}
refused: dram-read-streams
