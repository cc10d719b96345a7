devices:
  arch: wormhole_b0
queues:
  q0: {type: queue, input: HOST, entries: 8, grid_size: [2, 8], t: 12, mblock: [1, 3], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 268435456], [2, 268435456], [3, 268435456], [4, 268435456], [5, 268435456], [0, 268435456], [1, 269484032], [2, 269484032], [3, 269484032], [4, 269484032], [5, 269484032], [0, 269484032], [1, 270532608], [2, 270532608], [3, 270532608], [4, 270532608]]}
  q1: {type: queue, input: HOST, entries: 1, grid_size: [6, 4], t: 1, mblock: [4, 2], ublock: [1, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[5, 270532608], [0, 270532608], [1, 271581184], [2, 271581184], [3, 271581184], [4, 271581184], [5, 271581184], [0, 271581184], [1, 272629760], [2, 272629760], [3, 272629760], [4, 272629760], [5, 272629760], [0, 272629760], [1, 273678336], [2, 273678336], [3, 273678336], [4, 273678336], [5, 273678336], [0, 273678336], [1, 274726912], [2, 274726912], [3, 274726912], [4, 274726912]]}
  q2: {type: queue, input: op0, entries: 8, grid_size: [6, 4], t: 1, mblock: [2, 2], ublock: [2, 1], ublock_order: c, df: Float16_b, target_device: 0, loc: dram, dram: [[5, 274726912], [0, 274726912], [1, 275775488], [2, 275775488], [3, 275775488], [4, 275775488], [5, 275775488], [0, 275775488], [1, 276824064], [2, 276824064], [3, 276824064], [4, 276824064], [5, 276824064], [0, 276824064], [1, 277872640], [2, 277872640], [3, 277872640], [4, 277872640], [5, 277872640], [0, 277872640], [1, 278921216], [2, 278921216], [3, 278921216], [4, 278921216]]}
  q3: {type: queue, input: op1, entries: 8, grid_size: [4, 1], t: 1, mblock: [2, 1], ublock: [3, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[5, 278921216], [0, 278921216], [1, 279969792], [2, 279969792]]}
graphs:
  g0:
    target_device: 0
    input_count: 8
    op0: {type: matmul, grid_loc: [0, 0], grid_transpose: false, inputs: [q0, q1, q1], grid_size: [6, 4], t: 1, mblock: [1, 1], ublock: [4, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [vstack: 12], attributes: {m_k: 3, u_kt: 8, bias: true}}
    op1: {type: reduce, grid_loc: [0, 4], grid_transpose: false, inputs: [q1], grid_size: [4, 1], t: 1, mblock: [2, 1], ublock: [3, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_buf_min_size_tiles: [0], input_dram_io_buf_size_tiles: [49], overlay_size: 70000, attributes: {dim: c, type: max, m_k: 2, u_kt: 4}}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        q0: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z},
        q1: {prologue: true, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: prologue-blocking
