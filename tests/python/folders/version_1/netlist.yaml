devices:
  arch: wormhole_b0

queues:
  x: {input: HOST, type: queue, entries: 4, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[1, 0x67a0000]]}
  project.weight: {input: HOST, type: ram, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: dram, dram: [[2, 0x67a0000]]}
  "y": {input: project.untilize, type: queue, entries: 4, grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, df: Float16_b, target_device: 0, loc: host, host: [[0, 0x0]]}

graphs:
  fwd_0:
    target_device: 0
    input_count: 2
    project: {type: matmul, grid_loc: [0, 0], grid_size: [1, 1], inputs: [x, project.weight],
      t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2,
      in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3,
      attributes: {m_k: 1, u_kt: 1, min_buffer_input: 0, relu_en: true, relu_mode: min, relu_threshold: 0}}
    project.untilize: {type: nop, grid_loc: [0, 1], grid_size: [1, 1], inputs: [project],
      t: 1, mblock: [1, 1], ublock: [1, 1], ublock_order: r, buf_size_mb: 2,
      in_df: [Float16_b], out_df: Float16_b, intermed_df: Float16_b, acc_df: Float16_b, math_fidelity: HiFi3, untilize_output: true}

programs:
  - run_fwd:
    - param: [$p_loop_count]
    - var: {$c_microbatch_size: 2, $c_zero: 0}
    - staticvar: {$gptr_q0: 0, $lptr_q0: 0}
    - loop: $p_loop_count
    - execute: {graph_name: fwd_0, queue_settings: {
        x: {prologue: false, epilogue: false, zero: false, rd_ptr_local: $lptr_q0, rd_ptr_global: $gptr_q0},
        project.weight: {prologue: true, epilogue: false, zero: false, rd_ptr_global: $c_zero, wr_ptr_global: $c_zero}}}
    - varinst: [$gptr_q0, incwrap, $c_microbatch_size, 8]
    - varinst: [$lptr_q0, incwrap, $c_microbatch_size, 8]
    - endloop
