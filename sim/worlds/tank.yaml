# Three courses of plates on a 4 m shell, their vertical seams staggered. For `--survey`.
wall: {shape: cylinder, diameter: 4.0, height: 2.8, thickness: 0.010}
surface: bare
seams:
  - id: H1
    points: [[0.0, 0.95], [6.0, 0.95], [12.0, 0.95]]
    closed: true
    defects: [{s: 1.45, kind: porosity, size: 0.004}, {s: 3.3, kind: crack, size: 0.02}]
  - id: H2
    points: [[0.0, 1.85], [6.0, 1.85], [12.0, 1.85]]
    closed: true
    defects: [{s: 2.4, kind: porosity, size: 0.003}]
  - {id: A1, points: [[1.0, 0.0], [1.0, 0.95]]}
  - {id: A2, points: [[2.8, 0.0], [2.8, 0.95]], defects: [{s: 0.6, kind: spatter, size: 0.003}]}
  - {id: B1, points: [[1.9, 0.95], [1.9, 1.85]], defects: [{s: 0.4, kind: porosity, size: 0.005}]}
  - {id: B2, points: [[3.7, 0.95], [3.7, 1.85]]}
  - {id: C1, points: [[1.0, 1.85], [1.0, 2.8]], defects: [{s: 0.5, kind: porosity, size: 0.004}]}
  - {id: C2, points: [[2.8, 1.85], [2.8, 2.8]]}
work_area: {u: [0.5, 4.2], v: [0.2, 2.6]}
conditions: {slip: 0.002}
start: {u: 1.02, v: 0.22, heading_deg: 85}
