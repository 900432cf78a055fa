"""Recipes that make the models and calibrations shipped in the package."""
