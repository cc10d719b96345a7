# Most kinds of op, TM and instruction.
devices:
  arch: wormhole_b0
queues:
  table: {input: HOST, type: ram, entries: 1, grid_size: [1, 1], t: 1, mblock: [4, 2], ublock: [1, 1], df: Float16_b, target_device: 0, loc: dram, dram: [[0, 0x10000000]], layout: flat}
  ids: {input: HOST, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: RawUInt32, target_device: 0, loc: dram, dram: [[1, 0x10000000]]}
  picks: {input: HOST, type: queue, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 2], ublock: [1, 1], df: Float16_b, target_device: 0, loc: dram, dram: [[2, 0x10000000]], read_ports: [1]}
  index: {input: HOST, type: queue, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: RawUInt32, target_device: 0, loc: dram, dram: [[3, 0x10000000]]}
  taps: {input: HOST, type: queue, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: Float16_b, target_device: 0, loc: dram, dram: [[4, 0x10000000]]}
  between: {input: largest, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: Float16_b, target_device: 0, loc: dram, dram: [[5, 0x10000000]]}
  gradient: {input: learn, type: ram, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: Float16_b, target_device: 0, loc: dram, dram: [[0, 0x20000000]]}
  view: {input: HOST, type: ram, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: Float16_b, target_device: 0, loc: dram, dram: [[0, 0x20000000]], alias: gradient}
  result: {input: leak, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], df: Float16_b, target_device: 0, loc: host, host: [0x0]}
graphs:
  first:
    target_device: 0
    input_count: 2
    look: {type: embedding, grid_loc: [0, 0], inputs: [table, ids], grid_size: [1, 1], t: 1, mblock: [1, 2], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, RawUInt32], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {num_indices: 32}}
    pick: {type: matmul, grid_loc: [0, 1], inputs: [picks, look, index], grid_size: [1, 1], t: 1, mblock: [1, 2], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b, RawUInt32], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {identity: true, m_k: 1, u_kt: 1, num_sparse_tiles: 2, num_index_tiles: 1, sparse_tile_ptr_bits: 2, act_t: 1}}
    filter: {type: depthwise, grid_loc: [0, 2], inputs: [pick, taps], grid_size: [1, 1], t: 1, mblock: [1, 2], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_1_tms: [broadcast: {c: 2}], attributes: {m_k: 1, u_kt: 1, kernel_broadcast: {input_1: 1}, relu_en: true, relu_mode: max, relu_threshold: 6}}
    cut: {type: splice, grid_loc: [0, 3], inputs: [filter], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [hslice: 2], attributes: {granularity: t, input0: [0, 1, 2]}}
    largest: {type: reduce, grid_loc: [0, 4], inputs: [cut], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_pad: {rt: 0, ct: 1, pad_value: -1000}, attributes: {dim: c, type: max, m_k: 2, u_kt: 1}}
  second:
    target_device: 0
    input_count: 2
    learn: {type: nop, grid_loc: [0, 0], inputs: [between], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, gradient_op: true}
    leak: {type: lrelu, grid_loc: [0, 1], inputs: [between], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, input_0_tms: [transpose], untilize_output: true, overlay_size: 131072, attributes: {slope: 0.2}}
programs:
  - train:
    - var: {$at: 0, $c_first: 1}
    - allocate_queue: [between]
    - execute: {graph_name: first, queue_settings: {
        table: {rd_ptr_global: 0, wr_ptr_global: 0},
        ids: {rd_ptr_local: $at, rd_ptr_global: $at},
        picks: {prologue: true, rd_ptr_local: 0, rd_ptr_global: 0},
        index: {prologue: true, rd_ptr_local: 0, rd_ptr_global: 0},
        taps: {prologue: true, rd_ptr_local: 0, rd_ptr_global: 0}}}
    - execute: {graph_name: second, queue_settings: {
        between: {rd_ptr_local: $at, rd_ptr_global: $at},
        gradient: {prologue: true, epilogue: true, zero: $c_first, rd_ptr_global: 0, wr_ptr_global: 0}}}
    - deallocate_queue: [between]
