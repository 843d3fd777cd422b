"""Make a posterior cheap to sample without changing it: fewer rows, and rounder coordinates."""
