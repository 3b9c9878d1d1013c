# Simulation, on top of crawler.yaml. Your own file goes on top of this one.
/**:
  ros__parameters:
    odometry: {use_camera: true}
    record: {room: 0.1, required: true}
