"""The film network: a U-Net for radiographs, and the generator of its training films."""
