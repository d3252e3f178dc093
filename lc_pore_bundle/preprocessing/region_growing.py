"""From a clicked point to a pore's pixels."""

import numpy as np

from onh_core.kernels import compile_kernel


@compile_kernel(nogil=True)
def grow_region(image: np.ndarray, row: int, column: int, tolerance: float = 0.04, largest: int = 25) -> np.ndarray:
    """The paper's region growing: the (n, 2) pixels of the region, in the order in which they joined.

    The 8-connected neighbour nearest the region's mean joins, while it is nearer than `tolerance`. `largest` stops a
    seed in a flat area from flooding the image; the paper's pores are typically smaller than 5 x 5 pixels.
    """
    region, border = [(row, column)], [(row, column)][:0]
    seen = {(row, column)}
    total = float(image[row, column])
    while len(region) < largest:
        y, x = region[-1]
        for j in range(max(y - 1, 0), min(y + 2, image.shape[0])):
            for i in range(max(x - 1, 0), min(x + 2, image.shape[1])):
                if (j, i) not in seen:
                    seen.add((j, i))
                    border.append((j, i))
        best, distance = -1, tolerance
        for index, pixel in enumerate(border):
            if abs(image[pixel] - total / len(region)) < distance:
                best, distance = index, abs(image[pixel] - total / len(region))
        if best < 0:
            break
        region.append(border.pop(best))
        total += image[region[-1]]
    return np.array(region)
