"""Scores that are a matrix product, which is never built."""

from toprank._sources.product.matrix import Product
from toprank._sources.product.source import ProductSource

__all__ = ["Product", "ProductSource"]
