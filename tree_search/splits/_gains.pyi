from skgrove.tree_search.splits.guide import Guide

class NodeGains:
    def __init__(self, guide: Guide, n_columns: int, min_rows: int) -> None: ...
