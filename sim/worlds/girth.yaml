# A girth seam, where gravity pulls sideways. Without the work area the robot makes a whole lap.
wall: {shape: cylinder, diameter: 4.0, height: 2.8, thickness: 0.010}
surface: bare
seams:
  - {id: H1, width: 0.014, height: 0.003, points: [[0.0, 1.4], [6.0, 1.4], [12.0, 1.4]], closed: true}
work_area: {u: [0.3, 3.0], v: [0.2, 2.6]}
start: {u: 0.5, v: 1.38, heading_deg: -10}
