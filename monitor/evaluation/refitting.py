from monitor.evaluation.calibration.refitting import refit

__all__ = ["refit"]
