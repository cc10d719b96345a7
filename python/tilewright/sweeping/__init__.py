"""Compiles one model at many points of a space of targets and options."""

from tilewright.sweeping.driver import sweep
from tilewright.sweeping.table import SweepTable

__all__ = ["SweepTable", "sweep"]
