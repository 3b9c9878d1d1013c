# The crawler. The URDF, the SDF, the kinematics and the camera's projection all come from here.
# Metres, kilograms and newtons. x is forward and y is left, from the point midway between the
# wheels; heights are above the wall. Mass, pull and clearance are the paper's; it gives no sizes.
mass: 1.70
max_payload: 1.96
body: {length: 0.22, width: 0.14, height: 0.05}
wheels:
  radius: 0.030
  wheelbase: 0.16
  track: 0.18
  mass: 0.06
  max_torque: 1.5
  max_speed: 14.0        # rad/s
  counts_per_turn: 4096
  friction: 0.8
magnets:
  pull: 366.12
  clearance: 0.011
  falloff: 0.0124
  modules:
    - {x: 0.085, share: 0.3}
    - {x: 0.0, share: 0.4}
    - {x: -0.085, share: 0.3}
camera:
  x: 0.125
  height: 0.13
  pitch_deg: 65
  fov_deg: 66
  pixels: [320, 240]
  rate: 20
