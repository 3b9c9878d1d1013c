# docker buildx build -f docker/Dockerfile --target robot --platform linux/arm64,linux/amd64 .
# docker build -f docker/Dockerfile --target sim .

FROM ros:jazzy-ros-base AS robot
ENV PIP_BREAK_SYSTEM_PACKAGES=1
WORKDIR /opt/crawler
COPY package.xml src/crawler/
# pip adds what Ubuntu lacks. Its OpenCV is built for NumPy 1, and its gpiozero cannot be told the
# header's chip.
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-pip i2c-tools v4l-utils \
    && pip install --no-cache-dir "numpy<2" "onnxruntime<1.29" "gpiozero>2.0.1" \
        "mcap<2" pydicom pypcd4 "rosbags<0.12" trimesh \
        "plutoprint<1; platform_machine == 'x86_64'" \
    && rosdep update --rosdistro jazzy \
    && rosdep install -y --from-paths src --skip-keys "ros_gz_bridge ros_gz_sim rviz2 python3-gpiozero" \
    && rm -rf /var/lib/apt/lists/*
COPY . src/crawler
RUN . /opt/ros/jazzy/setup.sh && colcon build --merge-install && rm -rf build log
# For `docker exec CONTAINER crawler stop`, which skips the entry point.
ENV PATH=/opt/crawler/install/bin:$PATH
COPY docker/entrypoint.sh /entrypoint.sh
ENTRYPOINT ["/entrypoint.sh"]
STOPSIGNAL SIGINT
CMD ["ros2", "launch", "crawler", "bringup.launch.py"]

# The environment of ./run, which is the one that the tests use. It is for amd64 only.
FROM debian:bookworm-slim AS sim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY . /opt/crawler
RUN /opt/crawler/run crawler --help
WORKDIR /work
ENTRYPOINT ["/opt/crawler/run"]
CMD ["crawler", "sim"]
