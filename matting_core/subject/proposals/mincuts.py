"""Nested minimum cuts that grow from a seed, biased by geodesic distance to the current cut."""

from collections.abc import Iterator

import maxflow
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from matting_core.subject.proposals.superpixels import Superpixels, saturate

LAMBDAS = (0.12, 0.28, 0.44, 0.6, 0.8, 1.1)
PLAIN_LAMBDAS = (0.08, 0.16, 0.25, 0.35, 0.5, 0.7)  # costs are lower without the bias
SOFTNESS = 0.16  # a boundary this much stronger is e times cheaper to cut
FRAME = 0.05  # the cost of a pixel of outline along the picture's edge
PULL = 0.2  # the weight of the unaries against the outline
HALF_UNLIKE = 40.0  # the Lab distance from the seed's colour that costs 0.5
BIAS = 0.2  # the cost of a unit of geodesic distance
CROSSOVER = 0.2  # the geodesic distance at which the bias turns from a reward into a cost
LARGEST = 0.85  # of the picture
CERTAIN = 1e6  # a gain that no outline outweighs


def capacities(graph: Superpixels) -> np.ndarray:
    """What it costs to cut along each boundary: little where it is strong."""
    return graph.lengths * np.exp(-graph.strengths / SOFTNESS)


class Cutter:
    """Parametric min-cuts on one picture's superpixels."""

    def __init__(self, graph: Superpixels, *, geodesic: bool = True) -> None:
        self.graph, self.geodesic = graph, geodesic
        self.capacities = capacities(graph)
        both_ways = np.hstack([graph.pairs, graph.pairs[::-1]]).astype(np.int32)
        # A sparse graph may take a length of zero for no edge.
        steps = np.tile(graph.strengths + 0.002, 2)
        self.paths = csr_array((steps, tuple(both_ways)), shape=(len(graph.areas),) * 2)
        self.links = self.paths.copy()

    def grow(self, seed: np.ndarray) -> Iterator[np.ndarray]:
        """Ever larger connected sets of superpixels (S bool) from the seed on, each holding the one before.

        For each λ, the next cut maximises the gains of its superpixels less the capacity of its outline:

            cost = unlikeness to the seed's colour + BIAS (geodesic distance to the cut - CROSSOVER)
            gain = PULL area / √(the cut's area) max(1 - cost / λ, -3)

        The root makes areas and outlines weigh the same against each other at every size.
        """
        graph, areas = self.graph, self.graph.areas
        network = maxflow.GraphFloat(len(areas), len(self.capacities))
        nodes = network.add_nodes(len(areas))
        network.add_edges(*graph.pairs, self.capacities, self.capacities)
        color = np.average(graph.colors[seed], 0, areas[seed])
        unlike = saturate(np.linalg.norm(graph.colors - color, axis=1), HALF_UNLIKE)

        cut, costs, gains = seed, unlike + self._bias(seed), np.zeros(len(areas))
        yield cut
        for level in LAMBDAS if self.geodesic else PLAIN_LAMBDAS:
            area, before = areas @ cut, gains
            gains = PULL / np.sqrt(area) * areas * np.maximum(1 - costs / level, -3) - FRAME * graph.frame
            gains[cut] = CERTAIN
            # The object is the sink's side. Adding only the change in gains keeps the flow found so far.
            network.add_grid_tedges(nodes, before, gains)
            network.maxflow()
            grown = self._part_with(int(seed.argmax()), network.get_grid_segments(nodes))
            if areas @ grown > LARGEST * graph.labels.size:
                return
            if areas @ grown > area:
                yield grown
                cut, costs = grown, unlike + self._bias(grown)

    def _bias(self, cut: np.ndarray) -> np.ndarray | float:
        if not self.geodesic:
            return 0
        return BIAS * (dijkstra(self.paths, indices=np.flatnonzero(cut), min_only=True) - CROSSOVER)

    def _part_with(self, start: int, inside: np.ndarray) -> np.ndarray:
        """The connected part of a set of superpixels that holds `start`."""
        # Leading the edges that leave the set back to the start is much faster than slicing the graph.
        self.links.indices = np.where(inside[self.paths.indices], self.paths.indices, start)
        part = np.zeros_like(inside)
        part[breadth_first_order(self.links, start, return_predecessors=False)] = True
        return part
