"""Nested minimum cuts that grow from a seed, biased by geodesic distance to the current cut."""

from collections.abc import Iterator

import maxflow
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from matting_core.subject.superpixels import Superpixels

SOFTNESS = 0.15  # a boundary this much stronger is e times cheaper to cut
FRAME = 0.05  # the cost of a pixel of outline along the picture's edge
PULL = 1.0  # of the unaries against the outline
COLOR = 0.3
BIAS = 1.0
POWER = 2
GROWTH = 0.6
LARGEST = 0.8  # of the picture
STEPS = 10
CONNECT = False
CLASSIC = 0


class Cutter:
    """Parametric min-cuts on one picture's superpixels."""

    def __init__(self, graph: Superpixels, *, geodesic: bool = True) -> None:
        self.graph, self.geodesic = graph, geodesic
        self.capacities = graph.lengths * np.exp(-graph.strengths / SOFTNESS)
        both_ways = np.hstack([graph.pairs, graph.pairs[::-1]]).astype(np.int32)
        steps = np.tile(graph.strengths**POWER + 0.002, 2)
        self.paths = csr_array((steps, tuple(both_ways)), shape=(len(graph.areas),) * 2)

    def grow(self, seed: np.ndarray) -> Iterator[np.ndarray]:
        """The seed (S bool), then ever larger sets of superpixels, each holding the one before."""
        graph, areas = self.graph, self.graph.areas
        network = maxflow.GraphFloat(len(areas), len(self.capacities))
        nodes = network.add_nodes(len(areas))
        network.add_edges(*graph.pairs, self.capacities, self.capacities)
        unlike = np.linalg.norm(graph.colors - areas[seed] @ graph.colors[seed] / areas[seed].sum(), axis=1)
        unlike = unlike / (unlike + 40)
        cut, applied, changed, growth = seed, np.zeros(len(areas)), True, GROWTH
        yield seed
        for step in range(STEPS):
            if changed:
                area = areas @ cut
                costs = COLOR * unlike + 1e-3
                if self.geodesic:
                    costs = costs + BIAS * dijkstra(self.paths, indices=np.flatnonzero(cut), min_only=True)
                costs[cut] = 0
                order = np.argsort(costs)
                reached = np.cumsum(areas[order])
                growth = GROWTH
            else:
                growth *= 2
            level = (
                costs[
                    order[
                        min(max(np.searchsorted(reached, area * (1 + growth)), cut.sum() + 1), len(areas) - 1)
                    ]
                ]
                + 1e-4
            )
            if CLASSIC:
                level = COLOR * CLASSIC * (0.1 + 0.9 * step / STEPS)
            gains = PULL / np.sqrt(area) * areas * np.maximum(1 - costs / level, -1) - FRAME * graph.frame
            gains[cut] = 1e6
            network.add_grid_tedges(nodes, applied, gains)
            applied = gains
            network.maxflow()
            grown = network.get_grid_segments(nodes)
            if CONNECT and (grown != cut).any():
                inside = np.flatnonzero(grown)
                parts = connected_components(self.paths[inside][:, inside], connection="strong")[1]
                grown[inside] = parts == parts[seed[inside].argmax()]
            if areas @ grown > LARGEST * reached[-1]:
                return
            changed = areas @ grown > area
            if changed:
                cut = grown
                yield cut
