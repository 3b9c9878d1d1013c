site:
  diameter: 0.0
  start_heading_deg: 85.0
  start_u: 0.71
  start_v: 0.35
  thickness: 0.01
  u_max: 1.2
  u_min: 0.2
  v_max: 1.2
  v_min: 0.2
