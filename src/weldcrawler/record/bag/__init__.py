"""A run's bag: MCAP files that `ros2 bag` and Foxglove open, written and read with no ROS."""

from weldcrawler.record.bag.reader import Bag, read_signals
from weldcrawler.record.bag.recovery import recover
from weldcrawler.record.bag.writer import BagWriter

__all__ = ["Bag", "BagWriter", "read_signals", "recover"]
