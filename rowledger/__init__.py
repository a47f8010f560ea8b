"""Recover which invoice rows became which journal line."""
