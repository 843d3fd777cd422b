"""Simulation-based calibration of the default path (Talts et al., 2018; Modrák et al., 2023)."""
