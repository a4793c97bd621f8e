"""Where tracks are, and where they will be."""

from onboard.prediction.quadratic import predict

__all__ = ["predict"]
