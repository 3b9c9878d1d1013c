"""The box detectors: YOLO-Weld for surface photos, and YOLOv4 for radiographs."""
