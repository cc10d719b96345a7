devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 2, grid_size: [1, 1], t: 4, mblock: [12, 1], ublock: [2, 3], ublock_order: c, df: Bfp8_b, target_device: 0, loc: dram, dram: [[1, 268435456]]}
  q1: {type: queue, input: op1, entries: 2, grid_size: [1, 1], t: 4, mblock: [26, 1], ublock: [1, 1], ublock_order: r, df: Bfp8_b, target_device: 0, loc: dram, dram: [[2, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 2
    op0: {type: nop, grid_loc: [5, 0], grid_transpose: true, inputs: [q0], grid_size: [8, 1], t: 4, mblock: [3, 3], ublock: [1, 1], ublock_order: c, buf_size_mb: 1, in_df: [Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3}
    op1: {type: reduce, grid_loc: [3, 6], grid_transpose: true, inputs: [op0], grid_size: [1, 1], t: 4, mblock: [26, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp8_b], out_df: Bfp8_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_pad: {rt: 2, ct: 1, pad_value: 0.0}, input_dram_io_buf_size_tiles: [0], attributes: {dim: c, type: max, m_k: 2, u_kt: 2}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 45920, overlay: 3060, streams: 0}
  op1: {l1: 108640, overlay: 23092, streams: 4}
