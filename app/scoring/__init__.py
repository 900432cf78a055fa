"""From scores to decisions: galleries, cohorts, calibration and the test for one speaker."""
