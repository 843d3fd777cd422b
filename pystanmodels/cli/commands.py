"""The commands. Results go to the standard output, and everything else to the standard error."""

import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import pystanmodels as psm
from pystanmodels.cli import arguments as shared
from pystanmodels.errors import ConvergenceWarning, DataError, ModelError
from pystanmodels.files import write_atomically
from pystanmodels.progress import is_watched

ERROR, FAILED_CHECKS = 1, 3

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


class Study(StrEnum):
    WINE = "wine"
    COINS = "coins"
    HOME_RUNS = "home-runs"
    ALL = "all"


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"pystanmodels {psm.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Bayesian regression and hierarchical models on Stan.

    The exit status is 0 on success, 1 for an error, 2 for a malformed command, and 3 for a fit that
    failed its checks.
    """


@app.command()
def fit(
    formula: Annotated[str, Argument(help="Such as 'y ~ x + f + (1 | g)'.")],
    data: Annotated[Path, Argument(help="A CSV, TSV, Excel or Parquet file.")],
    family: Annotated[
        str, Option(help="Such as bernoulli, binomial, poisson, negative_binomial, student_t or ordinal.")
    ] = "gaussian",
    link: Annotated[str | None, Option(help="The link, if not the family's usual one.")] = None,
    prior: Annotated[
        list[str] | None,
        Option(metavar="KEY=PRIOR", help="Such as 'x=Normal(0, 1)' or 'sd(*)=Exponential(2)'. Repeatable."),
    ] = None,
    order: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=A,B,C", help="A column's levels, lowest or reference first. Repeatable."),
    ] = None,
    trials: Annotated[str | None, Option(metavar="COLUMN", help="Each row's number of trials.")] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="Each row's frequency.")] = None,
    zi: Annotated[str | None, Option(metavar="FORMULA", help="Of the zero part, such as '~ x'.")] = None,
    missing: Annotated[str, Option(metavar="raise|drop", help="What to do with incomplete rows.")] = "raise",
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the fit, as netCDF.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a report, as one HTML page.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same draws.")] = None,
    method: Annotated[str, Option(metavar="nuts|laplace", help="laplace is for very tall data.")] = "nuts",
    chains: Annotated[int, Option(help="The number of chains.")] = 4,
    draws: Annotated[int, Option(help="The draws to keep from each chain.")] = 1000,
    iter_warmup: Annotated[int | None, Option(help="Each chain's warm-up iterations.")] = None,
    adapt_delta: Annotated[float | None, Option(help="Nearer to 1 gives smaller steps.")] = None,
    parallel_chains: Annotated[int | None, Option(help="The most chains to run at once.")] = None,
    sep: shared.Sep = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = "utf-8",
    skiprows: shared.Skiprows = 0,
    sheet: shared.Sheet = None,
    missing_values: shared.MissingValues = None,
) -> None:
    """Fit a regression, and print its estimates and checks.

    \b
    pystanmodels fit "y ~ x" data.csv --family bernoulli --save fit.nc --report fit.html
    """
    shared.check_outputs([save, report], inputs=[data])
    priors = shared.read_priors(prior or ())
    table = shared.read_data(data, sep, decimal, encoding, skiprows, sheet, missing_values)
    table = shared.with_orders(table, order or ())
    model = psm.Regression(
        formula,
        table,
        family,
        link=link,
        priors=priors,
        trials=trials,
        weights=weights,
        zi=zi,
        missing=missing,
    )
    sampler = {"iter_warmup": iter_warmup, "adapt_delta": adapt_delta, "parallel_chains": parallel_chains}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = model.fit(chains, draws, seed, method=method, **sampler)
    try:
        _print_fit(result)
    finally:  # a reader that closes the pipe early must not cost the files
        for path, write in ((save, result.save), (report, result.report)):
            if path:
                _note(f"Wrote {write(path)}")
    _warn_if_failed(result, details=False)


@app.command()
def predict(
    saved: shared.SavedFit,
    data: Annotated[Path | None, Argument(help="A file of new rows. By default, the fitted rows.")] = None,
    kind: Annotated[
        str,
        Option(help="mean, response (a new observation), linear, probability, zi, count_mean or structural."),
    ] = "mean",
    prob: shared.Prob = 0.95,
    groups: Annotated[bool, Option(help="Use the groups' effects, or set them to zero.")] = True,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column, such as an ID. Repeatable.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="For new groups and observations. By default, the fit's.")
    ] = None,
    output: shared.Output = None,
    sep: shared.Sep = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = "utf-8",
    skiprows: shared.Skiprows = 0,
    sheet: shared.Sheet = None,
    missing_values: shared.MissingValues = None,
) -> None:
    """Predict from a saved fit, as CSV with a line for each row."""
    shared.check_outputs([output], inputs=[saved, data])
    result = psm.load(saved)
    new, rows = None, result.model.data
    if data:
        text = [*shared.text_columns(rows), *(name for name in keep or () if name not in rows)]
        new = rows = shared.read_data(data, sep, decimal, encoding, skiprows, sheet, missing_values, text)
    if absent := [name for name in keep or () if name not in rows]:
        raise DataError(f"There is no column {absent[0]!r} to keep. The columns are {', '.join(rows)}.")
    table = result.predict(new, kind, prob=prob, groups=groups, seed=seed)
    for note in () if is_watched() else table.attrs["notes"]:  # a watcher has been told already
        _note(note)
    for position, name in enumerate(keep or ()):
        # A gap makes pandas hold whole numbers as floats, and the ID 100 must not become 100.0.
        table.insert(position, name, rows[name].convert_dtypes().array, allow_duplicates=True)
    _write(table if any(table.index.names) else table.rename_axis("row"), output)
    _warn_if_failed(result)


@app.command()
def summary(
    saved: shared.SavedFit,
    prob: shared.Prob = 0.95,
    effects: Annotated[bool, Option("--effects", help="Include single groups' effects.")] = False,
    priors: Annotated[bool, Option("--priors", help="Show the model and its priors first.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV, with every digit.")] = False,
    output: shared.Output = None,
) -> None:
    """Print a saved fit's estimates and checks."""
    shared.check_outputs([output], inputs=[saved])
    result = psm.load(saved)
    is_csv = csv or output is not None
    if priors:
        typer.echo(f"{result.model}\n", err=is_csv)
    if is_csv:
        _write(result.summary(prob, effects=effects).rename_axis("parameter"), output)
    else:
        _print_fit(result, prob, effects=effects)
    _warn_if_failed(result, details=is_csv)


@app.command()
def report(
    saved: shared.SavedFit,
    page: Annotated[Path | None, Argument(help="The HTML file. By default, FIT's name with .html.")] = None,
) -> None:
    """Write a saved fit's report, as one HTML page."""
    result = psm.load(saved)
    page = page or saved.with_suffix(".html")
    shared.check_outputs([page], inputs=[saved])
    _note(f"Wrote {result.report(page)}")
    _warn_if_failed(result)


@app.command()
def study(
    name: Annotated[Study, Argument(help="Which study to run.")],
    data: Annotated[Path | None, Option(metavar="FILE", help="Your own file, for a single study.")] = None,
    output: Annotated[Path, Option(metavar="FOLDER", help="Where the reports go.")] = Path("reports"),
) -> None:
    """Run a worked study, print its findings and write its report."""
    if name is Study.ALL and data:
        raise ModelError("Each study takes a different table. Name one study to go with --data.")
    for chosen in [one for one in Study if one is not Study.ALL] if name is Study.ALL else [name]:
        typer.echo(f"{psm.studies.run(chosen.value, data=data, folder=output)}\n")


@app.command()
def install(
    native: Annotated[
        bool, Option("--native/--portable", help="Native builds take longer, and sample faster on this CPU.")
    ] = True,
) -> None:
    """Get Stan and compile every program ahead of the first fit."""
    from pystanmodels import engine

    _note("Preparing Stan and its programs. The first time, this takes some minutes.")
    engine.install(native=native)
    doctor()


@app.command()
def doctor() -> None:
    """Show what is installed, where, and whether it works."""
    import platform

    from pystanmodels import engine

    status = engine.status()
    typer.echo(f"pystanmodels {psm.__version__} on Python {platform.python_version()}, {platform.platform()}")
    typer.echo(f"\n{status}")
    if not status.ok:
        raise typer.Exit(ERROR)


def _print_fit(result: Any, prob: float = 0.95, *, effects: bool = False) -> None:
    """Unlike `print(fit)`, with every row."""
    from pystanmodels.results import display

    table = result.summary(prob, effects=effects)
    typer.echo(
        display.as_text(result.model, result.posterior, table, result.diagnose(), prob=prob, rows=None)
    )


def _write(table: Any, output: Path | None) -> None:
    from pystanmodels.tables import as_csv

    if output:
        _note(f"Wrote {write_atomically(output, as_csv(table))}")
    else:
        typer.echo(as_csv(table), nl=False)


def _warn_if_failed(result: Any, *, details: bool = True) -> None:
    if not (checks := result.diagnose()).ok:
        message = str(checks) if details else "The fit failed its checks, so do not trust it."
        warnings.warn(message, ConvergenceWarning, stacklevel=1)


def _note(message: str) -> None:
    typer.echo(message, err=True)
