"""What the robot does: follow one seam, or survey all of a wall's seams."""
