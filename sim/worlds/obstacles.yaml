# A flat wall with what can lead a follower astray, in poor conditions.
wall: {shape: flat, width: 2.0, height: 2.4, thickness: 0.010}
surface: bare
seams:
  - {id: V1, width: 0.014, height: 0.003, points: [[1.0, 0.3], [1.0, 2.0]], gaps: [[0.55, 0.60]]}
  - {id: H1, width: 0.014, height: 0.003, points: [[0.3, 1.4], [1.7, 1.4]]}
scratches:
  - {width: 0.003, points: [[1.02, 0.7], [1.02, 1.2]]}
conditions: {lighting: 0.4, noise: 6, exposure: 0.008, delay: 0.05, slip: 0.003, pitch_error_deg: 1}
start: {u: 1.02, v: 0.4, heading_deg: 80}
