ops:
  "*/query/MatMul": {grid: [2, 4], format: Bfp8_b, fidelity: HiFi2}
  gelu: &small {grid: [1, 1]}
  norm: *small
epoch_breaks: [ff1]
buffers:
  - {from: a, to: b, kind: nop}
  - {from: a, to: buffer_0_a_b, kind: queue}
