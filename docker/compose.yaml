# docker compose -f docker/compose.yaml up robot
services:
  robot:
    build: {context: .., dockerfile: docker/Dockerfile, target: robot}
    image: crawler:robot
    # `crawler stop` and ROS tools on the Pi itself reach the nodes through the host's network.
    # Frames reach those tools through shared memory.
    network_mode: host
    ipc: host
    privileged: true
    volumes:
      - /dev:/dev  # so that a camera that is plugged back in is found
      - ~/.config/crawler:/root/.config/crawler
      - ~/crawler-runs:/root/crawler-runs
    # A restart would clear a stop or a fault unseen, and the robot would not know its place.
    restart: "no"

  mock:
    build: {context: .., dockerfile: docker/Dockerfile, target: robot}
    image: crawler:robot
    profiles: [mock]
    shm_size: 256m
    command: [ros2, launch, crawler, bringup.launch.py, "mock:=true"]

  sim:
    build: {context: .., dockerfile: docker/Dockerfile, target: sim}
    image: crawler:sim
    platform: linux/amd64
    profiles: [sim]
    shm_size: 256m
    volumes:
      - ../runs:/work/runs
