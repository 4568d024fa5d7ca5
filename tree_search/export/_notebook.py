"""What a notebook shows of an estimator."""

from collections.abc import Callable
from typing import Any

from sklearn import get_config
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_html_repr


class NotebookMixin:
    """Adds the model to scikit-learn's diagram. It goes before ``BaseEstimator``."""

    def _fitted_html(self) -> str:
        """The model as HTML. This raises ``NotFittedError`` if there is none."""
        raise NotImplementedError

    @property
    def _repr_html_(self) -> Callable[[], str]:
        # Front ends test for this attribute, so it must be absent when switched off.
        if get_config()["display"] != "diagram":
            raise AttributeError("_repr_html_ needs set_config(display='diagram').")
        return self._notebook_html

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):
            bundle["text/html"] = self._notebook_html()
        return bundle

    def _notebook_html(self) -> str:
        html: str = estimator_html_repr(self)
        try:
            fitted = self._fitted_html()
        except NotFittedError:
            return html
        # The classes keep MathJax from reading dollar signs in names as formulas.
        return (
            f'{html}<div class="tex2jax_ignore mathjax_ignore" '
            f'style="overflow-x: auto">{fitted}</div>'
        )
