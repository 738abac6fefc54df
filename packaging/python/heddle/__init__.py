"""Heddle, an OpenCL platform. This folder is its installation prefix, with bin/, include/ and lib/."""
