devices:
  arch: [grayskull, wormhole_b0]
queues:
  a: {input: HOST, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], df: Float16_b, target_device: 0, loc: dram, dram: [[0, 0x10000000]]}
  w: {input: HOST, type: queue, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], df: Float16_b, target_device: 0, loc: dram, dram: [[1, 0x10000000]]}
  b: {input: HOST, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], df: Float16_b, target_device: 0, loc: dram, dram: [[2, 0x10000000]]}
  out: {input: copy, type: queue, entries: 2, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], df: Float16_b, target_device: 0, loc: dram, dram: [[3, 0x10000000]]}
graphs:
  main:
    target_device: 0
    input_count: 2
    product: {type: matmul, grid_loc: [0, 0], inputs: [a, w], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {m_k: 1, u_kt: 2}}
    sum: {type: add, grid_loc: [0, 1], inputs: [product, b], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
    gate: {type: fused_op, grid_loc: [0, 2], inputs: [sum], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, attributes: {fused_op_id: 0}}
    copy: {type: nop, grid_loc: [0, 3], inputs: [gate], grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [2, 2], ublock_order: r, buf_size_mb: 2, in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3}
programs:
  - run:
    - param: [$p_loops]
    - staticvar: {$at: 0}
    - loop: $p_loops
    - execute: {graph_name: main, queue_settings: {
        a: {rd_ptr_local: $at, rd_ptr_global: $at},
        w: {prologue: true, rd_ptr_local: 0, rd_ptr_global: 0},
        b: {rd_ptr_local: $at, rd_ptr_global: $at}}}
    - varinst: [$at, incwrap, 2, 4]
    - endloop
fused_ops:
  0:
    inputs: 1
    intermediates: 1
    schedules:
      -
        - grow: {type: exp, inputs: [input0], mblock: [1, 1], ublock: [2, 2], output: intermed0}
        - root: {type: sqrt, inputs: [intermed0], mblock: [1, 1], ublock: [2, 2], output: dest}
        - mix: {type: multiply, inputs: [dest, intermed0], pop: [intermed0], mblock: [1, 1], ublock: [2, 2], output: output}
