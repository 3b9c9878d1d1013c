# The crawler. The URDF, the SDF, the kinematics and the camera's projection all come from here.
# Metres, kilograms and newtons. x is forward and y is left, from the point midway between the
# wheels; heights are above the wall. Mass, pull and clearance are the paper's; it gives no sizes.
mass: 1.70
max_payload: 1.96        # the monitor assumes that all of it is aboard
centre_of_mass: 0.046    # its height, with the payload
body: {length: 0.22, width: 0.14, height: 0.05}
wheels:
  radius: 0.030
  wheelbase: 0.16
  track: 0.18
  mass: 0.06
  max_torque: 1.5
  max_speed: 14.0        # rad/s
  counts_per_turn: 1760  # every edge of both channels
  friction: 0.8
magnets:
  pull: 366.12
  clearance: 0.011
  falloff: 0.0124
  modules:               # each pulls evenly over a rectangle of about its magnets' area
    - {x: 0.085, share: 0.3, length: 0.07, width: 0.12}
    - {x: 0.0, share: 0.4, length: 0.10, width: 0.12}
    - {x: -0.085, share: 0.3, length: 0.07, width: 0.12}
  remanence: 1.455       # T
  discs: {count: 8, radius: 0.030, thickness: 0.005}
  blocks: {count: 2, length: 0.060, width: 0.040, thickness: 0.010}
camera:
  x: 0.125
  y: 0.0
  height: 0.13
  pitch_deg: 65
  yaw_deg: 0
  roll_deg: 0
  arm: 0.03              # from the pan-tilt's axes to the lens
  fov_deg: 66
  pixels: [320, 240]     # and rate: of the simulated camera
  rate: 20
scanner: {x: 0.125, width: 0.060, points: 300}  # a line scanner's line on the wall
