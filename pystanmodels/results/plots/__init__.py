"""The figures of a fit."""
