"""From indications in frames to findings on the wall."""
