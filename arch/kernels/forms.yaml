# The terms of each family's formula, and the values from which `calibrate --fit` starts. A term
# that no measurement exercises keeps its value, so these are also what the model assumes there.

elementwise:
  serial: {slices: 50}
  math: {ublocks: 10, tiles: 1, output_kib: 3}  # The fit scales `tiles` to the kernel before it starts.
  issue: {ublocks: 250, tiles: 25}
  feed: {widest_kib: 72}

matmul:
  serial: {slices: 50}
  math: {passes: 1, steps: 10, reloaded_ublocks: 150, reloaded_kib: 20}
  issue: {steps: 150, step_tiles: 25, products: 1, ublocks: 90, reloaded_ublocks: 10, reloaded_kib: 5}
  unpack: {unpacked_kib: 16, reloaded_kib: 16}  # Two unpackers, of 32 bytes a cycle each.
  feed: {products: 17, left_kib: 15, right_kib: 5, steps: 20, reloaded_ublocks: 200, reloaded_kib: 16}
  pack: {output_kib: 35, spilled_kib: 20, steps: 60, reloaded_kib: 10, products: 7}

depthwise:
  serial: {slices: 50}
  math: {passes: 1, steps: 10}
  issue: {steps: 150, reloaded_ublocks: 50}
  unpack: {product_kib: 35, right_kib: 5, output_kib: 5, biased_tiles: 50}

matmul_sparse:
  serial: {inputs: 200, strips: 140, strip_rows: 20, biased_tiles: 50}
  math: {passes: 0.1, strip_ublocks: 45, ublocks: 110, tiles: 10, output_kib: 7, nonzero_ublock_kib: 1,
         extra_strip_ublocks: 20, extra_strip_tiles: 30}
  issue: {nonzero_tiles: 58, nonzero_ublocks: 65, nonzero_ublock_kib: 2, strip_ublocks: 10, tiles: 5,
          extra_strip_ublocks: 130, extra_strip_tiles: 20}
  pack: {strip_ublocks: 150, ublocks: 85, tiles: 33, output_kib: 2, products: 2, nonzero_tiles: 25,
         extra_strip_ublocks: 30}

reduce_z:
  serial: {slices: 10}
  math: {spilled_tiles: 300, spilled_kib: 15, spilled_slices: 150, output_kib: 50}
  issue: {steps: 180, step_slices: 90, step_tiles: 40}
  feed: {widest_kib: 60}
