"""Kinds of PCA."""
