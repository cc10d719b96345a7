devices:
  arch: grayskull
queues:
  q0: {type: queue, input: HOST, entries: 4, grid_size: [2, 1], t: 4, mblock: [1, 1], ublock: [1, 3], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456]]}
  q1: {type: queue, input: op1, entries: 4, grid_size: [2, 1], t: 1, mblock: [2, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[3, 268435456], [4, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 4
    op0: {type: reduce, grid_loc: [0, 0], grid_transpose: false, inputs: [q0], grid_size: [2, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b], out_df: Bfp8_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [hstack: 4], input_dram_io_buf_size_tiles: [4], overlay_size: 70000, attributes: {dim: c, type: max, m_k: 3, u_kt: 4}}
    op1: {type: splice, grid_loc: [0, 1], grid_transpose: false, inputs: [op0, op0], grid_size: [2, 1], t: 1, mblock: [2, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b, Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {input0: [0, 1, 1], input1: [0, 1, 1]}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 51520, overlay: 2280, streams: 2}
  op1: {l1: 76160, overlay: 1888, streams: 0}
