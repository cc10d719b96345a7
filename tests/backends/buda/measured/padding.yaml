devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 2, grid_size: [1, 1], t: 1, mblock: [100, 2], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456]], layout: flat}
  q1: {type: queue, input: HOST, entries: 2, grid_size: [2, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: RawUInt32, target_device: 0, loc: dram, dram: [[2, 268435456], [3, 268435456]]}
  q2: {type: queue, input: op1, entries: 2, grid_size: [1, 1], t: 2, mblock: [4, 1], ublock: [1, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[4, 268435456]]}
graphs:
  g0:
    target_device: 0
    input_count: 2
    op0: {type: embedding, grid_loc: [0, 0], grid_transpose: true, inputs: [q0, q1], grid_size: [2, 1], t: 1, mblock: [1, 2], ublock: [1, 1], ublock_order: c, buf_size_mb: 2, in_df: [Float16_b, RawUInt32], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [0, 200], attributes: {num_indices: 32}}
    op1: {type: reduce, grid_loc: [0, 2], grid_transpose: true, inputs: [op0], grid_size: [1, 1], t: 2, mblock: [2, 1], ublock: [2, 1], ublock_order: r, buf_size_mb: 4, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_pad: {rt: 2, ct: 1, pad_value: 0.0}, input_0_tms: [hslice: 2], attributes: {dim: c, type: max, m_k: 1, u_kt: 2}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
measured:
  op0: {l1: 932224, overlay: 2488, streams: 0}
  op1: {l1: 159136, overlay: 4852, streams: 4}
