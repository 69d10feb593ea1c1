"""Random histories of a site, driven through the real programs and held against a plain record."""
