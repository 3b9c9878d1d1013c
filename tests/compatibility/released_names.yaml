# What the manual of release 0.1.0 (44448fe) shows. Never remove a name from this file.

commands:
  - track photos/ --overlays out
  - inspect surface photos/ --overlays out
  - sim --world tank --survey --out runs/tank
  - sim
  - bringup --mock --console
  - sim --manual --console
  - bringup --mock --console --work-area=-1,1,-0.2,2
  - inspect depth scan.pcd --outward y --level C --thickness 10 --overlays out
  - inspect depth map.png --pixel-size 0.1 --units 0.01 --level B --thickness 12 --json
  - train depth generated --start scratch --steps 5000
  - train depth DATA --pixel-size 0.1 --units mm
  - evaluate depth generated
  - doctor
  - calibrate wheels
  - calibrate imu
  - calibrate adhesion --pull 366
  - calibrate board
  - calibrate camera
  - adhesion --thickness 8 --coating 0.5 --diameter 4 --payload 1
  - inspect surface photos/ --overlays drawn --csv photos.csv
  - inspect xray film.dcm --json
  - node surface
  - node xray --ros-args -p inspection.compressed:=true
  - inspect surface photos/ --overlays out --csv photos.csv
  - train seam seam-vessel seam-workshop --preset teacher --minutes 2 --out teacher
  - train seam seam-vessel seam-workshop --teacher teacher/seam.pt --compile --start imagenet --out first
  - train seam seam-vessel seam-workshop --teacher teacher/seam.pt --compile --start first/seam.pt --minutes 7.6 --seed 1
  - replay runs/first
  - replay runs/first --model new.onnx --out changes
  - report RUN
  - review RUN 3,4 confirm "Seen with a lens" --by "Shift A"
  - attach RUN film.dcm --kind xray --weld V1 --at 1.25 --length 0.3
  - report RUN --since EARLIER_RUN
  - sim --world s_curve --seed 3 --out runs/s
  - train surface surface-defects --start imagenet --steps 3200 --out first
  - train surface surface-defects --start first/surface.pt --walls vessels --steps 1858 --out second
  - train surface surface-defects --start second/surface.pt --walls vessels --steps 2050 --seed 1
  - train thermal generated --out runs/thermal
  - inspect thermal generated/generated-01.npy --model runs/thermal/thermal.onnx --overlays out
  - track photos/ clip.mp4 --overlays out --json
  - train seam my-photos --out runs/mine
  - evaluate seam my-photos --model runs/mine/seam.onnx
  - sim --model runs/mine/seam.onnx
  - train surface my-photos --out runs/mine
  - evaluate surface my-photos --model runs/mine/surface.onnx
  - inspect surface new-photos --model runs/mine/surface.onnx
  - train surface my-photos --walls my-tank
  - train seam my-photos
  - train surface my-photos
  - train surface my-photos --walls --preset teacher --out runs/teacher
  - train surface my-photos --walls --teacher runs/teacher/surface.pt --batch 96
  - train xray xray --start scratch --steps 1200
  - calibrate camera on-wall.png tilted*.png
  - doctor --mock
  - node depth
  - node thermal
  - evaluate xray DATA
  - evaluate thermal DATA --model FILE
  - train surface surface-lohi --steps 500
  - train thermal DATA --preset paper
  - train xray DATA --with kmeans_anchors restacked separable extra_pyramids wide_bypass --without bottom_up
  - train surface DATA --with msbcspelan dcn_loss ahiou copy_paste
  - replay RUN --topic camera/image_raw=/front/rgb
  - review RUN 1 dismiss
  - review RUN 1 comment TEXT
  - sim --fault camera_freeze@1
  - sim --fault camera_drop@1
  - sim --fault camera_dark@1
  - sim --fault adhesion_freeze@1
  - sim --fault adhesion_drop@1
  - sim --engine loopback

options:
  track:
    [json, metres, masks, overlays, threads, model, precision]
  inspect:
    [min-score, json, spacing, overlays, csv, coco, threads, model, outward, pixel-size, intrinsics,
     heights, units, limits, throat, level, thickness, k, single]
  sim:
    [survey, console, rviz, gui, realtime, fault, no-monitor, manual, engine, payload, scanner,
     timeout, robot, precision]
  report:
    [out, job, since]
  attach:
    [kind, weld, at, length, level, thickness]
  replay:
    [model, params, surface, surface-model, topic, precision, threads, out, check, json]
  train:
    [minutes, steps, start, preset, teacher, sound, walls, with, without, batch, out, plain]
  bringup:
    [work-area, diameter, mock, job, console, rviz, unrecorded, joy, surface, xray, depth, thermal,
     network, params, robot, calibration, model, namespace, domain]

launch_arguments:
  bringup:
    [work_area, diameter, mock, job, console, rviz, unrecorded, joy, surface, xray, depth, thermal,
     network, params, robot, calibration, model, namespace, domain]
  sim:
    [world, gui]
  replay:
    [bag, rviz, rate, model, params, camera, domain]
  rviz:
    [domain, namespace, network]

nodes:
  [pilot, adhesion, gate, drive, perception, odometry, follower, flow, surface, xray, depth,
   thermal]

topics:
  camera/image_raw: sensor_msgs/msg/Image
  camera/image_raw/compressed: sensor_msgs/msg/CompressedImage
  camera/camera_info: sensor_msgs/msg/CameraInfo
  joint_states: sensor_msgs/msg/JointState
  imu: sensor_msgs/msg/Imu
  seam/centerline: crawler/msg/Centerline
  seam/mask: sensor_msgs/msg/Image
  seam/path: nav_msgs/msg/Path
  odom: nav_msgs/msg/Odometry
  /tf: tf2_msgs/msg/TFMessage
  gravity: geometry_msgs/msg/Vector3Stamped
  adhesion/pull: geometry_msgs/msg/WrenchStamped
  adhesion: crawler/msg/Adhesion
  battery: sensor_msgs/msg/BatteryState
  pan_tilt/command: sensor_msgs/msg/JointState
  pan_tilt/state: sensor_msgs/msg/JointState
  drive/state: crawler/msg/DriveState
  cmd_vel: geometry_msgs/msg/TwistStamped
  cmd_vel_auto: geometry_msgs/msg/TwistStamped
  cmd_vel_safe: geometry_msgs/msg/TwistStamped
  gate/state: crawler/msg/GateState
  odom/slip: geometry_msgs/msg/Vector3Stamped
  map/fix: crawler/msg/Fix
  map/seams: crawler/msg/SeamMap
  run/state: crawler/msg/RunState
  record/state: crawler/msg/RecordState
  indications: crawler/msg/Inspection
  xray/image_raw: sensor_msgs/msg/Image
  xray/image_raw/compressed: sensor_msgs/msg/CompressedImage
  depth/image_raw: sensor_msgs/msg/Image
  depth/camera_info: sensor_msgs/msg/CameraInfo
  depth/points: sensor_msgs/msg/PointCloud2
  scanner/profile: sensor_msgs/msg/PointCloud2
  thermal/image_raw: sensor_msgs/msg/Image
  inspect/surface/compressed: sensor_msgs/msg/CompressedImage
  inspect/xray/compressed: sensor_msgs/msg/CompressedImage

rviz_topics:
  [seam/overlay, seam/overlay/compressed, markers/robot, markers/adhesion, markers/seams,
   markers/findings]

services_and_actions:
  set_start: std_srvs/srv/Trigger
  pause: std_srvs/srv/SetBool
  return_to_start: std_srvs/srv/Trigger
  follow_seam: crawler/action/FollowSeam
  survey: crawler/action/Survey
  arm: std_srvs/srv/SetBool
  estop: std_srvs/srv/Trigger
  reset: std_srvs/srv/Trigger
  recover: std_srvs/srv/SetBool
  inspect/surface: crawler/srv/Inspect
  inspect/xray: crawler/srv/Inspect
  inspect/depth: crawler/srv/Inspect
  inspect/thermal: crawler/srv/Inspect

interface_fields:
  msg/Adhesion.msg: [margin]
  msg/RecordState.msg: [trouble]
  action/FollowSeam.action: [speed]
  action/Survey.action: [resume, lifted]

parameters:  # with their defaults
  files.robot: ""
  files.model: ""
  files.calibration: ""
  files.job: ""
  files.mock: ""
  site.diameter: 0.0
  site.thickness: 0.01
  site.coating: 0.0
  site.u_min: 0.0
  site.u_max: 0.0
  site.v_min: 0.0
  site.v_max: 0.0
  site.start_u: 0.0
  site.start_v: 0.0
  site.start_heading_deg: 90.0
  perception.threads: 1
  perception.precision: "auto"
  odometry.use_imu: true
  odometry.use_camera: false
  odometry.gravity_time: 10.0
  odometry.drift: 0.02
  follower.speed: 0.2
  follower.acceleration: 1.0
  follower.turn_rate: 0.7
  follower.lateral_gain: 5.0
  follower.heading_gain: 3.0
  follower.max_gap: 0.1
  follower.latency: 0.03
  follower.patience: 2.0
  adhesion.monitor: true
  adhesion.stop_margin: 1.25
  adhesion.delay: 0.04
  adhesion.edge: 0.15
  gate.max_speed: 0.25
  gate.max_turn_rate: 1.0
  gate.timeout: 0.2
  gate.acceleration: 2.0
  gate.crawl_speed: 0.05
  inspection.surface_model: ""
  inspection.xray_model: ""
  inspection.depth_model: ""
  inspection.thermal_model: ""
  inspection.level: ""
  inspection.limits: ""
  inspection.thickness: 0.0
  inspection.throat: 0.0
  inspection.pixel_size: 0.0
  inspection.depth_units: ""
  inspection.sheet: 0.0
  inspection.k: 4.0
  inspection.threads: 1
  inspection.compressed: false
  survey.drift: 0.005
  survey.detour_speed: 0.08
  survey.reserve: 2.0
  record.folder: "~/crawler-runs"
  record.run: ""
  record.room: 5.0
  console.host: "127.0.0.1"
  console.port: 8642
  console.token_file: ""
  motors.front_left: [5, 6]
  motors.front_right: [12, 13]
  motors.rear_left: [16, 19]
  motors.rear_right: [20, 21]
  motors.kind: "two_pwm"
  motors.heartbeat: 26
  motors.button: 4
  motors.frequency: 1000
  motors.free_speed: 16.0
  motors.stall_torque: 3.0
  motors.friction: 0.06
  motors.speed_gain: 0.5
  motors.angle_gain: 20.0
  encoders.front_left: [17, 27]
  encoders.front_right: [22, 23]
  encoders.rear_left: [24, 25]
  encoders.rear_right: [10, 9]
  encoders.kind: "none"
  camera.kind: "topic"
  camera.device: ""
  camera.width: 640
  camera.height: 480
  camera.rate: 30.0
  camera.focus: 0.14
  camera.blur: 0.0005
  servos.kind: "none"
  servos.address: 64
  servos.pan_scale: 11.1
  servos.tilt_scale: 11.1
  servos.pan_limit: 60.0
  servos.tilt_limit: 25.0
  imu.kind: "none"
  imu.address: 104
  imu.yaw_deg: 0.0
  battery.kind: "none"
  battery.address: 65
  battery.low: 10.5
  grip.kind: "none"
  grip.clock: 18
  grip.data: 11
  grip.address: 72

python_names:
  weldcrawler:
    [SeamDetector, Detection, Detection.found, Detection.confidence, Detection.centerline,
     Detection.mask, Detection.record, read_image, read_video, open_inspector, Inspector,
     Inspector.annotate, Capture, Capture.spacing, Report, Report.verdict, Report.reason,
     Report.indications, Report.details, Report.record, Indication, Indication.label,
     Indication.defect, Indication.score, Indication.box, Indication.size_mm, InputError]
  weldcrawler.inspection:
    [KINDS]
  weldcrawler.inspection.interface:
    [Inspector]
  weldcrawler.record.bag:
    [read_signals]

inspector_options:
  surface:
    [precision, min_score]
  xray:
    [precision, min_score]
  depth:
    [level, thickness, throat, limits, units, intrinsics, outward, heights]
  thermal:
    [thickness, k, single]

files:
  job: |
    item: Tank T-104, shell
    inspector: Badge 17
    procedure: VT-02 rev. 3
    level: C
    thickness_mm: 10
    work_area: {u: [-0.5, 3.2], v: [0.0, 2.4]}
    datum: {u: 0.0, v: 0.75}
    welds:
      - {name: CS-1, u: 0.5, v: 0.75}
  world: |
    wall: {shape: cylinder, diameter: 4.0, height: 2.8, thickness: 0.010}
    surface: rusty
    seams:
      - id: V1
        width: 0.014
        height: 0.003
        points: [[1.0, 0.3], [1.0, 2.5]]
        gaps: [[0.80, 0.85]]
        defects: [{s: 1.2, kind: porosity, size: 0.004}]
        photo: {file: strip.png, width: 0.10}
    scratches: [{width: 0.003, points: [[1.02, 0.7], [1.02, 1.2]]}]
    weak_patches: [{u: 1.0, v: 1.8, radius: 0.3, strength: 0.05, edge: 0.15}]
    work_area: {u: [0.5, 3.0], v: [0.2, 2.6]}
    conditions:
      lighting: 0.4
      noise: 6
      exposure: 0.008
      delay: 0.05
      slip: 0.003
      pitch_error_deg: 1
    start: {u: 1.01, v: 0.4, heading_deg: 85}
  parameters: |
    motors: {free_speed: 14.7, stall_torque: 2.5}
    camera: {kind: picamera2}
    servos: {kind: none}
