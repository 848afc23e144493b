"""How much a model may ask for."""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits:
    """Past one of these, the call ends with `LimitError`. `math.inf` lifts it.

    One that is None comes from the environment (VEERY_MAX_MEMORY and so on), or else has the
    default that docs/reliability.md gives.

    max_memory: Bytes of constants, packed weights, tensors and state.
    max_operations: The work of one run, in about the time of one vector multiply-add.
    max_loop_rounds: Of all the WHILE loops in one run together.
    max_subgraph_depth: Of subgraphs that call each other.
    """

    max_memory: float | None = None
    max_operations: float | None = None
    max_loop_rounds: float | None = None
    max_subgraph_depth: float | None = None
