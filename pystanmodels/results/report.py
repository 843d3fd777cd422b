"""A fit's report."""

from pystanmodels.results.page import Alert, Page, Preformatted, Section

__all__ = ["Alert", "Page", "Preformatted", "Section"]
