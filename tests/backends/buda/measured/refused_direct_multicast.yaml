devices:
  arch: wormhole_b0
queues:
  a: {type: queue, input: HOST, entries: 4, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 268435456]]}
  b: {type: queue, input: HOST, entries: 4, grid_size: [1, 1], t: 1, mblock: [1, 2], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 285212672]]}
  c: {type: queue, input: HOST, entries: 4, grid_size: [1, 1], t: 1, mblock: [2, 1], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 301989888]]}
  x: {type: queue, input: row, entries: 4, grid_size: [1, 2], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 318767104], [0, 335544320]]}
  y: {type: queue, input: col, entries: 4, grid_size: [2, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 352321536], [0, 369098752]]}
graphs:
  g0:
    target_device: 0
    input_count: 4
    src: {type: nop, grid_loc: [2, 0], grid_size: [1, 1], inputs: [a], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp4_b], out_df: Bfp4_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: LoFi}
    row: {type: matmul, grid_loc: [2, 1], grid_size: [1, 2], inputs: [src, b], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp4_b, Bfp4_b], out_df: Bfp4_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: LoFi, attributes: {m_k: 1, u_kt: 1}}
    col: {type: matmul, grid_loc: [0, 0], grid_size: [2, 1], inputs: [c, src], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp4_b, Bfp4_b], out_df: Bfp4_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: LoFi, attributes: {m_k: 1, u_kt: 1}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        a: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        b: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        c: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: direct-multicast
