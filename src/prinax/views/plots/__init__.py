"""Figures on Matplotlib."""
