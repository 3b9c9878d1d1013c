import time

import numpy as np

from weldcrawler.perception.detector import SeamDetector


def test_the_networks_threads_leave_the_cores_alone_between_frames():
    detector, frame, idle = SeamDetector(threads=2), np.zeros((240, 320, 3), np.uint8), []
    for _ in range(5):
        detector(frame)
        before = time.process_time()
        time.sleep(0.03)
        idle.append(time.process_time() - before)
    assert min(idle) < 0.003
