"""The simulation's physics step, and the rate of its sensors."""

PHYSICS_STEP = 0.002  # s
SENSOR_RATE = 50  # Hz, of the encoders, the IMU and the load cell
STEPS_PER_READING = round(1 / SENSOR_RATE / PHYSICS_STEP)
