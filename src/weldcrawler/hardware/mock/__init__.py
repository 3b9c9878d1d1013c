"""Pins and chips with no hardware behind them, for `crawler bringup --mock` and the tests."""
