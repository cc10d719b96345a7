"""A compiler from neural networks to Tenstorrent Buda netlists."""
