"""Array tools that know nothing of BPE: ragged rows and hash tables.

The fast code says some things in NumPy's quicker way:

    values.take(indices)       values[indices], which is called a *gather*
    values.compress(mask)      values[mask]
    mask.nonzero()[0]          the indices at which the mask is true
    take(..., mode="wrap")     no index wraps; this mode only spares the check of each
    take(..., mode="clip")     an index past the end gives the last value
"""
