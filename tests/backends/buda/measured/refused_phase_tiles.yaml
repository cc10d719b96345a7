devices:
  arch: wormhole_b0
queues:
  a: {type: queue, input: HOST, entries: 4, grid_size: [1, 1], t: 1, mblock: [41, 25], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 268435456]]}
  y: {type: queue, input: src, entries: 4, grid_size: [1, 1], t: 1, mblock: [41, 25], ublock: [1, 1], ublock_order: r, df: Bfp4_b, target_device: 0, loc: dram, dram: [[0, 285212672]]}
graphs:
  g0:
    target_device: 0
    input_count: 4
    src: {type: nop, grid_loc: [0, 0], grid_size: [1, 1], inputs: [a], t: 1, mblock: [41, 25], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Bfp4_b], out_df: Bfp4_b, intermed_df: Bfp8_b, acc_df: Float16_b, math_fidelity: LoFi}
programs:
  - run:
    - var: {$z: 0}
    - execute: {graph_name: g0, queue_settings: {
        a: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $z, rd_ptr_global: $z}}}
refused: phase-tiles
