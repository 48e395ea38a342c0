"""The one way that work reaches other processes or an Executor."""

from minigpt_input.parallel.helpers import available_cores
from minigpt_input.parallel.mapping import map_in_order

__all__ = ["available_cores", "map_in_order"]
