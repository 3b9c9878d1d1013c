# A vertical seam on the 4 m shell. The robot starts 20 mm and 10 degrees off it.
wall: {shape: cylinder, diameter: 4.0, height: 2.8, thickness: 0.010}
surface: rusty
seams:
  - {id: V1, width: 0.014, height: 0.003, points: [[1.0, 0.3], [1.0, 2.4]]}
start: {u: 1.02, v: 0.4, heading_deg: 80}
