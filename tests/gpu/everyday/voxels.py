"""A point on the far edge of a map falls into a cell that does not exist. Usage: voxels.py write|read"""

import sys

import torch


class HeightMap:
    def __init__(self, cells, metres):
        self.heights = torch.zeros(cells, device="cuda")
        self.cells_per_metre = cells / metres

    def locate(self, points):
        return (points[:, 0] * self.cells_per_metre).long()

    def insert(self, points):
        cells = self.locate(points)
        self.heights[cells] = points[:, 1]

    def height_at(self, points):
        return self.heights[self.locate(points)]


sweeps = {name: torch.rand(80, 500, 2) * 63 for name in ("write", "read")}
sweeps[sys.argv[1]][55, 123, 0] = 64
terrain, clearance = HeightMap(512, 64), 0
for sweep, path in zip(sweeps["write"].cuda(), sweeps["read"].cuda(), strict=True):
    terrain.insert(sweep)
    clearance = clearance + (path[:, 1] - terrain.height_at(path)).min()
print(clearance.item())
