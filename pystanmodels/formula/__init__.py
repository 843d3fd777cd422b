"""Formulas and a table become a frozen design, which is replayed on new rows."""

from pystanmodels.formula.design import Design
from pystanmodels.formula.learning import learn_design
from pystanmodels.formula.records import GroupArrays, GroupTerm, Predictor, PredictorArrays, Rows

__all__ = ["Design", "GroupArrays", "GroupTerm", "Predictor", "PredictorArrays", "Rows", "learn_design"]
