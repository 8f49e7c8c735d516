"""How each ATen op is written in the graph's ops."""

from . import attention, creation, elementwise, images, indexing, layers, reductions, views
from .site import INVERSES, RULES, Site

__all__ = ["INVERSES", "RULES", "Site"]
__all__ += [
    "attention",
    "creation",
    "elementwise",
    "images",
    "indexing",
    "layers",
    "reductions",
    "views",
]
