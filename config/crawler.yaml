# Defaults. Give `--params` a file with only the values that you change.
# Ranges, units and meanings are in docs/reference.md.
/**:
  ros__parameters:
    files: {robot: "", model: "", calibration: "", job: "", old_job: "", mock: ""}
    site:  # the robot does not drive itself until the work area is set
      diameter: 0.0
      inside: false
      thickness: 0.01
      coating: 0.0
      u_min: 0.0
      u_max: 0.0
      v_min: 0.0
      v_max: 0.0
      start_u: 0.0
      start_v: 0.0
      start_heading_deg: 90.0
    perception:
      threads: 1
      precision: auto
    odometry:
      use_imu: true
      use_camera: false
      gravity_time: 10.0
      drift: 0.02
    follower:
      speed: 0.2
      acceleration: 1.0
      turn_rate: 0.7
      lateral_gain: 5.0
      heading_gain: 3.0
      max_gap: 0.1
      latency: 0.03
      patience: 2.0
    adhesion:
      monitor: true
      stop_margin: 1.25
      delay: 0.04
      bead: 0.004
    gate:
      max_speed: 0.25
      max_turn_rate: 1.0
      timeout: 0.2
      acceleration: 2.0
      crawl_speed: 0.05
      at_start: true
    inspection:
      surface_model: ""
      xray_model: ""
      depth_model: ""
      thermal_model: ""
      level: ""
      limits: ""
      thickness: 0.0
      throat: 0.0
      pixel_size: 0.0
      depth_units: ""
      sheet: 0.0
      k: 4.0
      threads: 1
      compressed: false
    survey: {drift: 0.005, detour_speed: 0.08, reserve: 2.0}
    record: {folder: ~/crawler-runs, run: "", required: false, room: 5.0}
    console: {host: 127.0.0.1, port: 8642, token_file: ""}

    # Hardware. config/bringup.yaml switches on the parts of the build in docs/build.md.
    motors:
      kind: two_pwm
      front_left: [5, 6]
      front_right: [12, 13]
      rear_left: [16, 19]
      rear_right: [20, 21]
      heartbeat: 26
      button: 4
      frequency: 1000
      free_speed: 16.0
      stall_torque: 3.0
      friction: 0.06
      speed_gain: 0.5
      angle_gain: 20.0
    encoders:
      kind: none
      front_left: [17, 27]
      front_right: [22, 23]
      rear_left: [24, 25]
      rear_right: [10, 9]
    camera:
      kind: topic
      device: ""
      width: 640
      height: 480
      detail_width: 1280
      rate: 30.0
      focus: 0.14
      blur: 0.0005
    servos:
      kind: none
      address: 0x40
      pan_scale: 11.1
      tilt_scale: 11.1
      pan_limit: 60.0
      tilt_limit: 25.0
    imu: {kind: none, address: 0x68, yaw_deg: 0.0}
    battery: {kind: none, address: 0x41, low: 10.5}
    grip: {kind: none, clock: 18, data: 11, address: 0x48}
