"""What makes independent experts comparable: class statistics, the posterior, its calibration, and glances."""
