"""Simulated repositories. Their files go through the real readers and store, and the real analysis judges them."""

from compilewatch.demo.loading import load_demo

__all__ = ["load_demo"]
