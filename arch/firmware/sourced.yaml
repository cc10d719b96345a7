# The firmware's costs that the fit leaves open. They lie under every target.
firmware:
  resend_cycles: 1150               # Tenstorrent's per-op tables suggest 800 to 1,500.
  row_cycles: 66                    # tt-budabackend's netlist_encoder_device_tilize, on Grayskull.
  untilize_bytes_per_cycle: 3.46    # Its device_to_host_bw_1device: 4.15 GB/s at 1.2 GHz.
  fused_ublock_cycles: 190          # The per-op tables. Not fitted: nearly all their ublocks are alike.

kernels:
  fused_dest_once: 0.5              # These two, for --kernels vendor: PyBuda, fused_ops.py.
  fused_dest_twice: 0.2
