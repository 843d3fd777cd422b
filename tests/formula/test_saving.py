import json
import pickle

import numpy as np
import pytest

from pystanmodels.errors import FormulaError, StorageError
from pystanmodels.formula import Design, learn_design

FORMULA = "log(y) ~ . + poly(x, 2) + ns(z, 2) + C(a, Sum):scale(x) + offset(z - mean(z)) + (center(z) | a/b)"


@pytest.fixture
def design(table):
    return learn_design(FORMULA, table, zi="~ relevel(a, 'r')")[0]


@pytest.mark.parametrize(
    "restore",
    [
        lambda design: Design.from_dict(json.loads(json.dumps(design.to_dict()))),
        lambda design: pickle.loads(pickle.dumps(design)),
    ],
    ids=["json", "pickle"],
)
def test_a_restored_design_gives_the_same_rows(design, table, restore):
    restored, new = restore(design), table.tail(2).assign(x=[-3, 40], extra=1)
    assert restored == design
    assert restored.predictors == design.predictors
    for found, expected in zip(restored.rows(new).predictors, design.rows(new).predictors, strict=True):
        np.testing.assert_array_equal(found.design, expected.design)
        np.testing.assert_array_equal(found.offset, expected.offset)


@pytest.mark.parametrize(
    "term",
    [
        "open('ran', 'w')",
        "I(__import__('pathlib').Path('ran').touch())",
        "I(eval(\"open('ran', 'w')\") + x)",
        "np.save('ran', x)",
        "x.tofile('ran')",
        "I([open('ran', 'w') for v in x])",
        "I((lambda: open('ran', 'w'))() + x)",
        "I(f\"{open('ran', 'w')}\" == a)",
        "{open('ran', 'w')}",
    ],
)
def test_a_formula_never_runs_code(design, table, term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FormulaError):
        learn_design(f"y ~ {term}", table)
    with pytest.raises(StorageError):
        Design.from_dict(design.to_dict() | {"formula": f"y ~ {term}"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("key", ["formula", "kinds", "transforms", "codings", "group_levels"])
@pytest.mark.parametrize("damage", [None, {}, 3], ids=repr)
def test_damage_shows_on_loading(design, key, damage):
    with pytest.raises(StorageError, match="damaged"):
        Design.from_dict(design.to_dict() | {key: damage})
