"""What keeps the robot on the wall: the magnets, the adhesion monitor, the fence and the gate."""
