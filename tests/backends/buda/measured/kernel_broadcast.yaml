devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 64, grid_size: [4, 1], t: 1, mblock: [2, 1], ublock: [1, 4], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456]]}
  q1: {type: queue, input: HOST, entries: 64, grid_size: [4, 2], t: 1, mblock: [2, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032], [4, 269484032], [5, 269484032], [0, 269484032]]}
  q2: {type: queue, input: op1, entries: 64, grid_size: [2, 1], t: 2, mblock: [2, 1], ublock: [2, 2], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 270532608], [2, 270532608]]}
graphs:
  g0:
    target_device: 0
    input_count: 64
    op0: {type: add, grid_loc: [0, 0], grid_transpose: false, inputs: [q0, q1], grid_size: [8, 1], t: 2, mblock: [1, 2], ublock: [1, 1], ublock_order: c, buf_size_mb: 4, in_df: [Bfp4_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [hslice: 2], input_1_tms: [broadcast: {z: 2}], attributes: {kernel_broadcast: {input_1: 16}}}
    op1: {type: nop, grid_loc: [0, 1], grid_transpose: false, inputs: [op0], grid_size: [2, 1], t: 2, mblock: [2, 1], ublock: [2, 2], ublock_order: r, buf_size_mb: 4, in_df: [Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 191232, overlay: 10544, streams: 0}
  op1: {l1: 117888, overlay: 20740, streams: 3}
