from skgrove.tree_search.solver.views.screen import Bundles
from skgrove.tree_search.solver.views.view import View

class HistogramView(View):
    def __init__(self, bundles: Bundles) -> None: ...
