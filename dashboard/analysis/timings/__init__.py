"""A history's times taken apart: which seconds count, cold or warm, and the runner's speed."""
